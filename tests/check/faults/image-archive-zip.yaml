# error[value-invalid] at line 13: containerd imports no such archive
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
    imageArchives:
      shop: {url: "https://example.org/shop.zip", sha256: 5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978}
# fix: [".zip", ".tar"]
