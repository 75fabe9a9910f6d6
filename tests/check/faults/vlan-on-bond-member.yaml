# error[interface-stack] at line 11: the card gives its traffic to the bond; suggest link: uplink
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      uplink:
        bond: {mode: active-backup, members: [eno1, eno2]}
        dhcp: true
      lan:
        vlan: {id: 30, link: eno1}
# fix: ["link: eno1", "link: uplink"]
