# warning[unit-no-effect] at line 12: a oneshot has no run time to limit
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
          RuntimeMaxSec=5
# fix: ["RuntimeMaxSec", "TimeoutStartSec"]
