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
