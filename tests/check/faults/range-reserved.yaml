# error[range-reserved] at line 9: link-local addresses are not routed
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network:
  pods: [169.254.0.0/16]
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["169.254.0.0/16", "10.244.0.0/16"]
