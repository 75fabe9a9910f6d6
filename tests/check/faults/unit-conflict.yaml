# error[unit-conflict] at line 11 or 12: a oneshot cannot always restart
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/true
          Type=oneshot
          Restart=always
# fix: ["Restart=always", "Restart=on-failure"]
