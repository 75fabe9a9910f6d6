# warning[firewall-allow-idle] at line 13: the API's port is open to everyone, so this entry restricts nothing
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
defaults:
  firewall:
    inbound: drop
    allow:
      ssh: {ports: [22]}
      api: {ports: [6443], from: [198.51.100.0/24]}
nodes:
  cp: {role: control-plane, addresses: [192.0.2.10]}
# fix: ["\n      api: {ports: [6443], from: [198.51.100.0/24]}", ""]
