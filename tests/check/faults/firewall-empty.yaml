# error[firewall-empty] at line 8: the entry allows nothing
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    firewall:
      allow:
        web: {}
# fix: ["allow:\n        web: {}", "inbound: drop\n      allow:\n        web: {ports: [80, 443]}"]
