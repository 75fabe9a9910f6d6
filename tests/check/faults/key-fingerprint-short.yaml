# error[value-invalid] at line 7: an ID is not a fingerprint; suggest 40
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  repository: {keyFingerprint: 234654DA9A296436}
  install: image
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
