apiVersion: "kubeadm.k8s.io/v1beta4"
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "192.0.2.13"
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
      value: "192.0.2.13"
  name: "cp-3"
  taints:
    - effect: "NoSchedule"
      key: "node-role.kubernetes.io/control-plane"
