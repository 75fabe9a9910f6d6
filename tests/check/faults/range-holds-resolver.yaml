# error[resolver-in-cluster-range] at line 13: the node's name server lies in the service range, so its queries would meet kube-proxy's rules
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    interfaces:
      eth0:
        addresses: [192.0.2.10/24]
        gateways: [192.0.2.1]
        dns: [10.100.0.53]
# fix: ["nodes:", "network: {services: [10.43.0.0/16]}\nnodes:"]
