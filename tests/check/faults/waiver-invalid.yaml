# error[waiver-invalid] at line 5: no such code; suggest unit-cycle
apiVersion: swc/v1
name: demo
waive:
  unit-cylce: never both
nodes:
  a: {}
# fix: ["waive:\n  unit-cylce: never both\nnodes:\n  a: {}", "waive:\n  unit-program-missing: the image has it\nnodes:\n  a: {services: {agent: {command: [/opt/agent]}}}"]
