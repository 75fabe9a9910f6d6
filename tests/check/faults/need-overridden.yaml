# warning[need-overridden] at line 13: Kubernetes needs forwarding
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
    sysctls:
      net.ipv4.ip_forward: 0
# fix: ["\n    sysctls:\n      net.ipv4.ip_forward: 0", ""]
