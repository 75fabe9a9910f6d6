# warning[waiver-unused] at line 5: no unit is in a cycle
apiVersion: swc/v1
name: demo
waive:
  unit-cycle: the two never start together
nodes:
  host-1: {}
# fix: ["\nwaive:\n  unit-cycle: the two never start together", ""]
