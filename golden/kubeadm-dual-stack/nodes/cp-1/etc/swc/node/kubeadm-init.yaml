apiVersion: "kubeadm.k8s.io/v1beta4"
bootstrapTokens:
  - token: "worker.${{ secrets.worker-token | json }}"
    ttl: "0s"
  - token: "contrl.${{ secrets.controller-token | json }}"
    ttl: "0s"
kind: "InitConfiguration"
localAPIEndpoint:
  advertiseAddress: "172.16.0.11"
  bindPort: 6443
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
---
apiVersion: "kubeadm.k8s.io/v1beta4"
clusterName: "tenant"
controlPlaneEndpoint: "api.tenant.example.org:443"
controllerManager:
  extraArgs:
    - name: "allocate-node-cidrs"
      value: "false"
kind: "ClusterConfiguration"
kubernetesVersion: "v1.34.3"
networking:
  podSubnet: "10.39.0.0/16,fd40:1a0a:8d48:182a::/64"
  serviceSubnet: "10.96.0.0/16,fd2b:f3db:46c1::/108"
---
apiVersion: "kubelet.config.k8s.io/v1beta1"
cgroupDriver: "systemd"
kind: "KubeletConfiguration"
---
apiVersion: "kubeproxy.config.k8s.io/v1alpha1"
kind: "KubeProxyConfiguration"
mode: "nftables"
