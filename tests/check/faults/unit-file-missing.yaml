# warning[unit-file-missing] at line 11: nothing writes this file
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/true
          EnvironmentFile=/etc/app.env
# fix: ["units:", "files:\n      /etc/app.env: {content: \"A=1\\n\"}\n    units:"]
