# error[k0s-families] at line 9: k0s wants IPv4 first
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: image
network:
  pods: ['fd00::/56', 10.244.0.0/16]
  services: [ula, 10.96.0.0/16]
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10, '2001:db8::10']}
# fix: ["['fd00::/56', 10.244.0.0/16]", "[10.244.0.0/16, 'fd00::/56']"]
# fix: ["[ula, 10.96.0.0/16]", "[10.96.0.0/16, ula]"]
