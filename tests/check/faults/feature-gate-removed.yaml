# error[feature-gate] at line 11: Kubernetes 1.34 no longer has this gate, and the kubelet exits on an unknown one
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    kubelet:
      featureGates:
        CloudDualStackNodeIPs: true
# fix: ["\n    kubelet:\n      featureGates:\n        CloudDualStackNodeIPs: true", ""]
