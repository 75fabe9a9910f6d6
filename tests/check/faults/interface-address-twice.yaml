# error[interface-address-twice] at line 7 or 8: one address on two interfaces
apiVersion: swc/v1
name: demo
nodes:
  a:
    interfaces:
      eth0: {addresses: [192.0.2.10/24]}
      eth1: {addresses: [192.0.2.10/25]}
# fix: ["192.0.2.10/25", "198.51.100.10/25"]
