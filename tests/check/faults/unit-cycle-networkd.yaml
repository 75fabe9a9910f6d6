# warning[unit-cycle-networkd] at line 11: a cycle wherever systemd-networkd is enabled
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Unit]
          Wants=network-pre.target
          Before=network-pre.target
          [Service]
          ExecStart=/usr/bin/true
          [Install]
          WantedBy=multi-user.target
# fix: ["[Unit]", "[Unit]\n          DefaultDependencies=no"]
