# error[manifest-invalid] at line 9: a file name is not an object
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  manifests:
    app: {content: app.yaml}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["app.yaml", "'{apiVersion: v1, kind: Namespace, metadata: {name: app}}'"]
