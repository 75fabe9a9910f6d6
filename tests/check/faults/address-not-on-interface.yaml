# warning[address-not-on-interface] at line 6: no interface has this address
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    addresses: [192.0.2.11]
    interfaces:
      eth0:
        addresses: [192.0.2.10/24]
# fix: ["192.0.2.11", "192.0.2.10"]
