# error[waiver-invalid] at line 5: no such code; suggest unit-cycle
apiVersion: swc/v1
name: demo
waive:
  unit-cylce: never both
nodes:
  a: {}
