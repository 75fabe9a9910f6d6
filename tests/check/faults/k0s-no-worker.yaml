# warning[k0s-no-worker] at line 12: this controller runs no kubelet
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    kubelet: {maxPods: 9}
  worker-1:
    addresses: [192.0.2.11]
    role: worker
# fix: ["kubelet: {", "schedulable: true\n    kubelet: {"]
