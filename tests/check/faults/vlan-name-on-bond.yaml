# error[interface-stack] at line 10: nothing makes this VLAN; suggest vlan: {id: 30, link: uplink}
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      uplink:
        bond: {mode: active-backup, members: [eno1, eno2]}
        dhcp: true
      uplink.30: {}
# fix: ["uplink.30: {}", "uplink.30: {vlan: {id: 30, link: uplink}}"]
