# warning[cgroup-drivers-differ] at line 12: containerd uses systemd's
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
    kubelet: {cgroupDriver: cgroupfs}
# fix: ["\n    kubelet: {cgroupDriver: cgroupfs}", ""]
