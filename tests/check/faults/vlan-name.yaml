# warning[interface-not-vlan] at line 7: the name alone makes no VLAN
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      bond0.30: {}
# fix: ["bond0.30: {}", "bond0.30: {vlan: {id: 30, link: bond0}}"]
