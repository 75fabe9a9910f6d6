apiVersion: "kubeadm.k8s.io/v1beta4"
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "172.16.0.13"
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
      value: "172.16.0.13,2001:db8:0:13::2"
  name: "cp-3"
  taints:
    - effect: "NoSchedule"
      key: "node-role.kubernetes.io/control-plane"
