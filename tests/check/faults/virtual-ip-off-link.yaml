# warning[virtual-ip-unreachable] at line 8: no neighbour would ask for the address
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  virtualIp: {address: 198.51.100.5}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    interfaces:
      eno1: {addresses: [192.0.2.10/24], gateways: [192.0.2.1], dns: [192.0.2.1]}
# fix: ["198.51.100.5", "192.0.2.5"]
