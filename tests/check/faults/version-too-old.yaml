# error[version-too-old] at line 6: kubeadm is supported from 1.22
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.21.14
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["1.21.14", "1.34.3"]
