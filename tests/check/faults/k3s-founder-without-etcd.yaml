# error[kubernetes-setting-refused] at line 10: a founder without etcd has no server to join, and exits
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
  endpoint: api.example.org:6443
nodes:
  a: {role: control-plane, addresses: [192.0.2.11], init: true, k3s: {disable-etcd: true}}
  b: {role: control-plane, addresses: [192.0.2.12]}
  c: {role: control-plane, addresses: [192.0.2.13]}
