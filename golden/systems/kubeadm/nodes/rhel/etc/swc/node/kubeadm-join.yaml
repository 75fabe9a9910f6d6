apiVersion: "kubeadm.k8s.io/v1beta4"
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "192.0.2.12"
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: "api.example.org:6443"
    caCertHashes:
      - "<ca.hash>"
    token: "contrl.${{ secrets.controller-token | json }}"
kind: "JoinConfiguration"
nodeRegistration:
  criSocket: "unix:///run/containerd/containerd.sock"
  ignorePreflightErrors:
    - "DirAvailable--var-lib-etcd"
  kubeletExtraArgs:
    - name: "node-ip"
      value: "192.0.2.12"
  name: "rhel"
  taints: []
