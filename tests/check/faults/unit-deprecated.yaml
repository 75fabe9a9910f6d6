# warning[unit-deprecated] at line 11: systemd complains at each boot
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/true
          KillMode=none
# fix: ["KillMode=none", "KillMode=mixed"]
