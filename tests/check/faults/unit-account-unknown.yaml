# warning[unit-account-unknown] at line 11: no such user
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/true
          User=deploy
# fix: ["units:", "users: {deploy: {system: true}}\n    units:"]
