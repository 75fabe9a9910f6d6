# warning[carrier-unused] at line 6: Debian does not read Ignition
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    ignition: {passwd: {users: [{name: ops}]}}
# fix: ["ignition: {passwd: {users: [{name: ops}]}}", "users: {ops: {}}"]
