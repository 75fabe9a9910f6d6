# error[unit-specifier] at line 11: %F is no specifier; suggest %%F
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      ssh.service:
        dropIns:
          10-a.conf: |
            [Service]
            ExecStartPre=/usr/bin/date +%F
