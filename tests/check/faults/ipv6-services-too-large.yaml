# error[range-too-large] at line 10: kubeadm takes at most 20 host bits
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  pods: ["fd00:42::/56"]
  services: ["fd00:43::/64"]
nodes:
  cp-1: {role: control-plane, addresses: ["2001:db8::10"]}
  worker-1: {addresses: ["2001:db8::11"]}
# fix: ["fd00:43::/64", "fd00:43::/108"]
