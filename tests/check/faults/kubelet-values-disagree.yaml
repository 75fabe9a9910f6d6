# error[kubelet-value] at line 10: the low threshold is 80 unless set, and the kubelet exits unless it is below the high one
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    kubelet:
      imageGCHighThresholdPercent: 70
# fix: ["Percent: 70", "Percent: 70\n      imageGCLowThresholdPercent: 60"]
