# error[network-conflict] at line 9: kubeadm has no CNI of its own
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  cni: distribution
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["cni: distribution", "cni: bridge"]
