# error[unit-syntax] at line 9: the bracket is never closed
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service
          ExecStart=/usr/bin/true
# fix: ["[Service", "[Service]"]
