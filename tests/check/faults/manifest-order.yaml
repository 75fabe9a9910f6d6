# error[manifest-order] at line 11: no such manifest
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  manifests:
    app:
      content: '{apiVersion: v1, kind: Namespace, metadata: {name: app}}'
      after: [missing]
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["\n      after: [missing]", ""]
