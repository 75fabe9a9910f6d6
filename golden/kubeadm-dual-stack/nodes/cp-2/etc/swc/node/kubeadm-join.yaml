apiVersion: "kubeadm.k8s.io/v1beta4"
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "172.16.0.12"
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: "api.tenant.example.org:443"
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
      value: "172.16.0.12,2001:db8:0:12::2"
  name: "cp-2"
  taints:
    - effect: "NoSchedule"
      key: "node-role.kubernetes.io/control-plane"
