flannel-iface: "${{ node.interface | json }}"
node-ip:
  - "192.0.2.12"
node-name: "k3s-2"
server: "https://192.0.2.11:6443"
token-file: "/etc/swc/node/token"
