# warning[mesh-off-link] at line 15: routes need one link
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
    interfaces:
      eth0:
        addresses: [198.51.100.2/24]
# fix: ["nodes:", "network: {mesh: wireguard}\nnodes:"]
