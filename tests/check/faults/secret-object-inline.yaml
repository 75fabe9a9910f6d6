# warning[object-secret-inline] at line 14: the value of a Secret stands in the manifest, and so in git and the golden tree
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
        stringData: {token: example-value-1234}
nodes:
  cp: {role: control-plane, addresses: [192.0.2.10]}
# fix: ["example-value-1234}", "\"${{ secrets.token }}\"}\nsecrets:\n  token: {build: true}"]
