# error[pod-ranges-overlap] at line 12 or 13: two nodes would hand out the same pod addresses
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  pods: ["fd00:42::/56"]
  services: ["fd00:43::/108"]
nodes:
  cp-1: {role: control-plane, addresses: ["2001:db8::10"], podRanges: ["fd00:42::/63"]}
  worker-1: {addresses: ["2001:db8::11"], podRanges: ["fd00:42:0:1::/64"]}
