# error[init-misplaced] at line 14: a worker cannot found a cluster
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
    addresses: [192.0.2.11]
    init: true
# fix: ["\n    init: true", ""]
