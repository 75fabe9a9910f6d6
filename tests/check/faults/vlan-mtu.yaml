# error[interface-mtu] at line 10: the VLAN is wider than its link
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eno1: {mtu: 1500}
      lan:
        vlan: {id: 30, link: eno1}
        mtu: 9000
# fix: ["mtu: 1500", "mtu: 9000"]
