# warning[unit-expansion] at line 10: systemd replaces %Y before date sees it; suggest %%Y
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/bin/sh -c 'touch /tmp/$(date +%Y)'
# fix: ["+%Y", "+%%Y"]
