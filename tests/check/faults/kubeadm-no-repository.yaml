# error[install-unavailable] at line 6: the package repositories start at 1.24; suggest download
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.22.17
  install: packages
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
