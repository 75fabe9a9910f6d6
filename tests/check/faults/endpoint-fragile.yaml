# warning[endpoint-fragile] at line 8: the endpoint is a worker's address
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  endpoint: 192.0.2.11:6443
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
  worker-1:
    addresses: [192.0.2.11]
    role: worker
# fix: ["192.0.2.11:6443", "192.0.2.10:6443"]
