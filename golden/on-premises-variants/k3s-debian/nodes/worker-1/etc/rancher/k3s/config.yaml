node-ip:
  - "192.0.2.21"
node-name: "worker-1"
server: "https://192.0.2.5:6443"
token-file: "/etc/swc/node/token"
