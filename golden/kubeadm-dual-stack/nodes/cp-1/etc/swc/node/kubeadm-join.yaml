apiVersion: "kubeadm.k8s.io/v1beta4"
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "172.16.0.11"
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
      value: "172.16.0.11,2001:db8:0:11::2"
  name: "cp-1"
  taints:
    - effect: "NoSchedule"
      key: "node-role.kubernetes.io/control-plane"
