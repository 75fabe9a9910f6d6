flannel-iface: "${{ node.interface | json }}"
node-ip:
  - "${{ node.addresses[0] | json }}"
node-label:
  - "example.org/tier=batch"
node-name: "${{ node.name | json }}"
server: "https://api.edge.example.org:6443"
token-file: "/etc/swc/node/token"
