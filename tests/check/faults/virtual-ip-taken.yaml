# error[virtual-ip-invalid] at line 8: the address is a node's own
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  virtualIp: {address: 192.0.2.10}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["address: 192.0.2.10", "address: 192.0.2.5"]
