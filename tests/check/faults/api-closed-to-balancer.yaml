# warning[firewall-api-closed] at line 14: the load balancer is not among the clients
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  endpoint: 192.0.2.1:6443
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    firewall:
      api: {from: [198.51.100.0/24]}
# fix: ["[198.51.100.0/24]", "[198.51.100.0/24, 192.0.2.1]"]
