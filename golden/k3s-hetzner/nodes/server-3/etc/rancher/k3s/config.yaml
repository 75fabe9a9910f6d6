agent-token-file: "/etc/swc/node/agent-token"
cluster-cidr:
  - "10.42.0.0/16"
disable:
  - "traefik"
flannel-iface: "${{ node.interface | json }}"
node-ip:
  - "10.0.1.13"
node-name: "server-3"
node-taint:
  - "node-role.kubernetes.io/control-plane:NoSchedule"
server: "https://api.edge.example.org:6443"
service-cidr:
  - "10.43.0.0/16"
tls-san:
  - "api.edge.example.org"
token-file: "/etc/swc/node/token"
