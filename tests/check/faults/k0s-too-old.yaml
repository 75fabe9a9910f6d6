# error[k0s-too-old] at line 14: the kubelet's drop-ins need 1.30
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k0s
  version: v1.29.9+k0s.0
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
  worker-1:
    addresses: [192.0.2.11]
    kubelet: {maxPods: 9}
# fix: ["v1.29.9", "v1.34.3"]
