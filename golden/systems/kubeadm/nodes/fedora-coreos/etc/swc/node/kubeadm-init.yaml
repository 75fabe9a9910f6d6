apiVersion: "kubeadm.k8s.io/v1beta4"
clusterName: "systems"
controlPlaneEndpoint: "api.example.org:6443"
controllerManager:
  extraArgs:
    - name: "allocate-node-cidrs"
      value: "false"
    - name: "flex-volume-plugin-dir"
      value: "/opt/libexec/kubernetes/kubelet-plugins/volume/exec/"
kind: "ClusterConfiguration"
kubernetesVersion: "v1.34.3"
networking:
  podSubnet: "10.244.0.0/16"
  serviceSubnet: "10.96.0.0/12"
