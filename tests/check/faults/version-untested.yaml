# warning[version-untested] at line 6: newer than any that is known
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.99.0
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["1.99.0", "1.34.3"]
