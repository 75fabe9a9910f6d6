# error[no-nodes] at line 4: there is nothing to compile
apiVersion: swc/v1
name: demo
nodes: {}
# fix: ["nodes: {}", "nodes:\n  host-1: {}"]
