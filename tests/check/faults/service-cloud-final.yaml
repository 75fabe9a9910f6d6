# error[unit-cycle] at line 9: cloud-final runs after multi-user.target
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services:
      a:
        command: [/usr/bin/true]
        after: [cloud-final.service]
