# warning[cluster-dns-outside] at line 11: CoreDNS has another address in this cluster; suggest 10.50.0.10
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
network: {services: [10.50.0.0/16]}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    kubelet:
      clusterDNS: [10.96.0.10]
# fix: ["[10.96.0.10]", "[10.50.0.10]"]
