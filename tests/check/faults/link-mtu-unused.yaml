# warning[network-unused] at line 6: flannel takes its MTU from the interface, so this setting changes nothing
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
network:
  linkMtu: 1400
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    k3s: {flannel-backend: wireguard-native}
