# warning[kubernetes-name-unknown] at line 10: a later patch may have a new gate, but this looks like a slip; suggest NodeSwap
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.9, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    kubelet:
      featureGates: {NodeSwapp: true}
# fix: ["NodeSwapp", "NodeSwap"]
