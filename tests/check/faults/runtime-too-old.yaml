# warning[runtime-too-old] at line 6: Debian's containerd is older than Kubernetes 1.35 needs; suggest kubernetes.runtime
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.35.0
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
# fix: ["version: 1.35.0", "version: 1.35.0\n  runtime:\n    containerd: {version: 2.3.4, sha256: ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb}"]
