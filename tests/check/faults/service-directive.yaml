# warning[unit-directive] at line 11: systemd ignores it; suggest RestartSec
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services:
      a:
        command: [/usr/bin/true]
        directives:
          Service:
            RestratSec: 5
