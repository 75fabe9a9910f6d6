# error[kubernetes-setting-refused] at line 12: CoreDNS's Service cannot have an address outside the service range
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
network:
  services: [10.50.0.0/16]
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    k3s:
      cluster-dns: 10.43.0.10
