# warning[role-label-unclear] at line 10 or 11: both titles become one label
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  roleLabel: example.org/pool
pools:
  a: {title: big one}
  b: {title: big/one}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
  worker-1:
    addresses: [192.0.2.11]
    pools: [a, b]
# fix: ["big/one", "big two"]
