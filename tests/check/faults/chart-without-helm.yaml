# error[chart-invalid] at line 10: nothing pins Helm
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  manifests:
    shop:
      chart: {url: "https://example.org/shop-1.0.0.tgz", sha256: 5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["  manifests:", "  helm: {version: 3.19.0, sha256: 5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978}\n  manifests:"]
