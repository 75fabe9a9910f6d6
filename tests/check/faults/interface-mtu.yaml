# error[interface-mtu] at line 8: IPv4 needs an MTU of 68
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eth0:
        mtu: 15
# fix: ["mtu: 15", "mtu: 1500"]
