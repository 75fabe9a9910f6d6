# warning[unit-value-ignored] at line 11: systemd ignores it; suggest always
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/true
          Restart=alway
# fix: ["=alway", "=always"]
