# warning[network-unused] at line 10: an external CNI chooses its own MTU
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  cni: external
  podMtu: 1400
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["\n  podMtu: 1400", ""]
