# warning[firewall-cluster-open] at line 15: with a node's address unknown, the cluster's ports are open to all
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network: {mesh: none}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
  worker-1:
    addresses: auto
    firewall: {inbound: drop}
# fix: ["{mesh: none}", "{mesh: none, nodeRanges: [192.0.2.0/24]}"]
