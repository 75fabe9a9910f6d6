apiVersion: "k0s.k0sproject.io/v1beta1"
kind: "ClusterConfig"
metadata:
  name: "k0s"
spec:
  api:
    address: "192.0.2.12"
    port: 6443
    sans:
      - "192.0.2.5"
      - "api.site.example.org"
  network:
    nodeLocalLoadBalancing:
      enabled: true
    podCIDR: "10.244.0.0/16"
    primaryAddressFamily: "IPv4"
    provider: "custom"
    serviceCIDR: "10.96.0.0/12"
  storage:
    etcd:
      peerAddress: "192.0.2.12"
