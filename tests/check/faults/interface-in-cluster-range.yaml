# error[interface-in-cluster-range] at line 14: the subnet lies in the pod range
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
    interfaces:
      eth0:
        addresses: [192.0.2.10/24, 10.244.7.1/24]
# fix: ["nodes:", "network: {pods: [10.42.0.0/16]}\nnodes:"]
