# error[value-invalid] at line 13: a registry is named by its host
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
    registries:
      https://docker.io: {mirrors: ["https://mirror.example.org"]}
# fix: ["https://docker.io", "docker.io"]
