# warning[kubernetes-setting-ignored] at line 14: only a control plane reads it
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
  worker-1:
    addresses: [192.0.2.11]
    schedulable: false
# fix: ["schedulable: false", "taints: {example.org/reserved: \"true:NoSchedule\"}"]
