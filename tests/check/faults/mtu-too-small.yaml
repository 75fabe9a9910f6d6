# error[mtu-too-small] at line 9: IPv4 hosts take packets of 576 bytes
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  podMtu: 150
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["podMtu: 150", "podMtu: 1500"]
