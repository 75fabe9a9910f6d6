# error[range-holds-node] at line 9 or 13: the address lies inside the pod range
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
  cp-1: {role: control-plane, addresses: ["2001:db8::10"]}
  worker-1: {addresses: ["fd00:42::11"]}
