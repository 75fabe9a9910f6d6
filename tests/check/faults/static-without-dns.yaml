# warning[fetch-unreachable] at line 8: a node with no gateway or name server cannot fetch packages
apiVersion: swc/v1
name: t
nodes:
  h:
    packages: {jq: true}
    interfaces:
      eth0: {addresses: [192.0.2.10/24]}
# fix: ["/24]}", "/24], gateways: [192.0.2.1], dns: [192.0.2.1]}"]
