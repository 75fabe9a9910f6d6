# error[stage-unreachable] at line 6: the node is no control plane
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    run: {a: {command: 'true', stage: api-ready}}
