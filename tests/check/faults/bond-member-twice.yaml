# error[interface-stack] at line 11: a card is in a bond and in a bridge
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      uplink:
        bond: {mode: active-backup, members: [eno1, eno2]}
        dhcp: true
      vms:
        bridge: {members: [eno2]}
# fix: ["[eno2]}\n", "[eno3]}\n"]
