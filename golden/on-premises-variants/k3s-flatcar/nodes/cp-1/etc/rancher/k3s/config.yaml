agent-token-file: "/etc/swc/node/agent-token"
cluster-cidr:
  - "10.42.0.0/16"
disable-network-policy: true
flannel-backend: "none"
node-ip:
  - "192.0.2.11"
node-name: "cp-1"
node-taint:
  - "node-role.kubernetes.io/control-plane:NoSchedule"
service-cidr:
  - "10.43.0.0/16"
tls-san:
  - "192.0.2.5"
  - "api.site.example.org"
token-file: "/etc/swc/node/token"
