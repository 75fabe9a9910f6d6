# error[kubernetes-setting-refused] at line 10: k3s 1.30.2 lacks this flag, and an agent exits on an unknown key
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k3s
  version: v1.30.2+k3s2
  install: image
nodes:
  cp: {role: control-plane, addresses: [192.0.2.10]}
  w: {addresses: [192.0.2.11], k3s: {nonroot-devices: true}}
