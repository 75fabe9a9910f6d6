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
