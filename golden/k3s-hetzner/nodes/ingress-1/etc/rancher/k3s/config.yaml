flannel-iface: "${{ node.interface | json }}"
node-ip:
  - "10.0.1.21"
node-name: "ingress-1"
node-taint:
  - "example.org/ingress=true:NoSchedule"
server: "https://api.edge.example.org:6443"
token-file: "/etc/swc/node/token"
