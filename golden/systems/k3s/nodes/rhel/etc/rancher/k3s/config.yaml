agent-token-file: "/etc/swc/node/agent-token"
cluster-cidr:
  - "10.42.0.0/16"
flannel-iface: "${{ node.interface | json }}"
node-ip:
  - "192.0.2.12"
node-name: "rhel"
server: "https://api.example.org:6443"
service-cidr:
  - "10.43.0.0/16"
tls-san:
  - "api.example.org"
token-file: "/etc/swc/node/token"
