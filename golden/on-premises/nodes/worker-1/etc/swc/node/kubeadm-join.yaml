apiVersion: "kubeadm.k8s.io/v1beta4"
discovery:
  bootstrapToken:
    apiServerEndpoint: "192.0.2.5:6443"
    caCertHashes:
      - "<ca.hash>"
    token: "worker.${{ secrets.worker-token | json }}"
kind: "JoinConfiguration"
nodeRegistration:
  criSocket: "unix:///run/containerd/containerd.sock"
  kubeletExtraArgs:
    - name: "node-ip"
      value: "192.0.2.21"
  name: "worker-1"
  taints: []
