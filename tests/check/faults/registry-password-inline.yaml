# error[registry-invalid] at line 15: the password is in the manifest
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
secrets:
  pull: {file: /run/keys/pull}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    registries:
      registry.example.org: {username: pull, password: hunter2}
# fix: ["hunter2", "\"${{ secrets.pull }}\""]
