# warning[unit-line-ignored] at line 9: the line stands before any section
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          Description=early
          [Service]
          ExecStart=/usr/bin/true
# fix: ["Description=", "[Unit]\n          Description="]
