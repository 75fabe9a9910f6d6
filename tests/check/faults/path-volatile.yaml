# warning[path-volatile] at line 7: gone after a reboot
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /run/app.conf: {content: x}
# fix: ["/run/app.conf", "/etc/app.conf"]
