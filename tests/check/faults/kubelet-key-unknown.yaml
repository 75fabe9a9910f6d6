# warning[kubelet-key-unknown] at line 12: no such field; suggest maxPods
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
    kubelet: {maxpods: 60}
# fix: ["maxpods", "maxPods"]
