# error[interface-stack] at line 8: a VLAN is its own link
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      lan:
        vlan: {id: 30, link: lan}
# fix: ["link: lan", "link: eno1"]
