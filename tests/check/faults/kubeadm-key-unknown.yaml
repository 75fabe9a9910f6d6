# warning[kubeadm-key-unknown] at line 14: no such field; suggest apiServer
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
    kubeadm:
      ClusterConfiguration:
        apiserver: {}
# fix: ["apiserver", "apiServer"]
