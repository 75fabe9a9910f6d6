# error[address-unusable] at line 13: a multicast address
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
  worker-1:
    addresses: [224.0.0.1]
# fix: ["224.0.0.1", "192.0.2.11"]
