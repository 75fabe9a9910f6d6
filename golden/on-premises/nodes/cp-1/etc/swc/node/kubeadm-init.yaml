apiVersion: "kubeadm.k8s.io/v1beta4"
bootstrapTokens:
  - token: "worker.${{ secrets.worker-token | json }}"
    ttl: "0s"
  - token: "contrl.${{ secrets.controller-token | json }}"
    ttl: "0s"
kind: "InitConfiguration"
localAPIEndpoint:
  advertiseAddress: "192.0.2.11"
  bindPort: 6443
nodeRegistration:
  criSocket: "unix:///run/containerd/containerd.sock"
  ignorePreflightErrors:
    - "DirAvailable--var-lib-etcd"
  kubeletExtraArgs:
    - name: "node-ip"
      value: "192.0.2.11"
  name: "cp-1"
  taints:
    - effect: "NoSchedule"
      key: "node-role.kubernetes.io/control-plane"
---
apiServer:
  certSANs:
    - "api.site.example.org"
apiVersion: "kubeadm.k8s.io/v1beta4"
clusterName: "site"
controlPlaneEndpoint: "192.0.2.5:6443"
controllerManager:
  extraArgs:
    - name: "node-cidr-mask-size"
      value: "24"
kind: "ClusterConfiguration"
kubernetesVersion: "v1.34.3"
networking:
  podSubnet: "10.244.0.0/16"
  serviceSubnet: "10.96.0.0/12"
---
apiVersion: "kubelet.config.k8s.io/v1beta1"
cgroupDriver: "systemd"
kind: "KubeletConfiguration"
---
apiVersion: "kubeproxy.config.k8s.io/v1alpha1"
kind: "KubeProxyConfiguration"
