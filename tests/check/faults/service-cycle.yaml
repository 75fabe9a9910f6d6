# error[unit-cycle] at line 9 or 12: each waits for the other
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services:
      a:
        command: [/usr/bin/true]
        after: b.service
      b:
        command: [/usr/bin/true]
        after: a.service
