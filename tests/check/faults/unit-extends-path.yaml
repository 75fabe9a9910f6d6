# warning[unit-shell-syntax] at line 10: systemd takes the value as it is; suggest /usr/bin
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          Environment="PATH=/opt/app/bin:$PATH"
          ExecStart=/usr/bin/true
