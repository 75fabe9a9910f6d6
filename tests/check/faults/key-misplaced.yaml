# error[key-misplaced] at line 5: only a node has addresses
apiVersion: swc/v1
name: demo
defaults:
  addresses: [192.0.2.10]
nodes:
  a: {}
# fix: ["defaults:\n  addresses: [192.0.2.10]\nnodes:\n  a: {}", "nodes:\n  a: {addresses: [192.0.2.10]}"]
