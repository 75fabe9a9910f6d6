# warning[cni-range-shared] at line 10: every node would hand out the same addresses
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  cni: custom
  cniPlugins: [{type: ptp, ipam: {type: host-local, subnet: 10.244.0.0/16}}]
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
  worker-1: {addresses: [192.0.2.11]}
# fix: ["subnet: 10.244.0.0/16", "subnet: '${{ node.podRanges[0] }}'"]
