# warning[runtime-too-old] at line 6: Debian's containerd is older than Kubernetes 1.35 needs; suggest kubernetes.runtime
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.35.0
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
