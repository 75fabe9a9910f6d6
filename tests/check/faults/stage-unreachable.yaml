# error[stage-unreachable] at line 7: a plain host is never Ready
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    run:
      a: {command: 'true', stage: cluster-ready}
# fix: ["cluster-ready", "after-units"]
