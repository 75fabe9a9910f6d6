# warning[mtu-platform] at line 14: the platform's MTU is 1460
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
delivery: {executor: image}
network: {mesh: none}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    platform: gcp
# fix: ["{mesh: none}", "{mesh: none, linkMtu: 1460}"]
