# error[mac-twice] at line 5 or 6: two nodes, one card
apiVersion: swc/v1
name: demo
nodes:
  a: {interfaces: {eth0: {mac: '52:54:00:ab:cd:ef'}}}
  b: {interfaces: {eth0: {mac: '52:54:00:ab:cd:ef'}}}
# fix: ["b: {interfaces: {eth0: {mac: '52:54:00:ab:cd:ef'", "b: {interfaces: {eth0: {mac: '52:54:00:ab:cd:f0'"]
