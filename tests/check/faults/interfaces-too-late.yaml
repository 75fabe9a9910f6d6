# error[interfaces-too-late] at line 9: a cloud's user-data comes over the network
apiVersion: swc/v1
name: demo
delivery: {executor: image}
nodes:
  host-1:
    platform: hetzner
    interfaces:
      eth0: {dhcp: true}
# fix: ["\n    interfaces:\n      eth0: {dhcp: true}", ""]
