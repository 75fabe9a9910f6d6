flannel-iface: "${{ node.interface | json }}"
node-ip:
  - "192.0.2.13"
node-name: "k3s-3"
server: "https://192.0.2.11:6443"
token-file: "/etc/swc/node/token"
