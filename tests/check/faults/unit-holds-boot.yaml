# warning[unit-holds-boot] at line 10: the bootstrap unit waits for the unit that waits for it
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Unit]
          After=swc-node-bootstrap.service
          [Service]
          ExecStart=/usr/bin/true
          [Install]
          WantedBy=multi-user.target
# fix: ["\n          [Unit]\n          After=swc-node-bootstrap.service", ""]
