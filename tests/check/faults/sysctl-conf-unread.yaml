# warning[file-ignored] at line 7: systemd does not read this file, and Debian 13 no longer links it into sysctl.d
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/sysctl.conf:
        content: |
          vm.swappiness = 5
# fix: ["/etc/sysctl.conf", "/etc/sysctl.d/99-local.conf"]
