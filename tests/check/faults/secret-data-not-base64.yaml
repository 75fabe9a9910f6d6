# warning[object-secret-encoding] at line 14: a Secret's `data` takes base64, and the hole is filled in as it is
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
  manifests:
    s:
      content: |
        apiVersion: v1
        kind: Secret
        metadata: {name: cloud, namespace: kube-system}
        data: {token: "${{ secrets.t }}"}
secrets: {t: {file: /run/token}}
nodes:
  cp: {role: control-plane, addresses: [192.0.2.10]}
# fix: ["data: {token", "stringData: {token"]
