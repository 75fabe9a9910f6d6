# warning[cni-shadowed] at line 13: containerd reads only the first file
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
    files:
      /etc/cni/net.d/05-mine.conf: {content: '{}'}
# fix: ["05-mine.conf", "20-mine.conf"]
