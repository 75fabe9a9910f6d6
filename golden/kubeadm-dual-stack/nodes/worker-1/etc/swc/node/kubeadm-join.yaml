apiVersion: "kubeadm.k8s.io/v1beta4"
discovery:
  bootstrapToken:
    apiServerEndpoint: "api.tenant.example.org:443"
    caCertHashes:
      - "<ca.hash>"
    token: "worker.${{ secrets.worker-token | json }}"
kind: "JoinConfiguration"
nodeRegistration:
  criSocket: "unix:///run/containerd/containerd.sock"
  kubeletExtraArgs:
    - name: "node-ip"
      value: "172.16.0.21,2001:db8:0:21::2"
    - name: "node-labels"
      value: "example.org/pool=general"
  name: "worker-1"
  taints: []
