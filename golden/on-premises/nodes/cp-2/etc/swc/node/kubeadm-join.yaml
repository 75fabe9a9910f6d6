apiVersion: "kubeadm.k8s.io/v1beta4"
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "192.0.2.12"
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: "192.0.2.5:6443"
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
  name: "cp-2"
  taints:
    - effect: "NoSchedule"
      key: "node-role.kubernetes.io/control-plane"
