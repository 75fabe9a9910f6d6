# error[containerd-setting] at line 14: the format is k0s's to choose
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
  worker-1:
    addresses: [192.0.2.11]
    containerd: {version: 3}
# fix: ["\n    containerd: {version: 3}", ""]
