# error[interface-stack] at line 10: a bond's card has an address of its own
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      uplink:
        bond: {mode: active-backup, members: [eno1, eno2]}
        dhcp: true
      eno1: {dhcp: true}
# fix: ["eno1: {dhcp: true}", "eno1: {}"]
