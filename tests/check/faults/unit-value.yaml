# error[unit-value] at line 11: a working directory starts with /
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/true
          WorkingDirectory=srv
# fix: ["=srv", "=/srv"]
