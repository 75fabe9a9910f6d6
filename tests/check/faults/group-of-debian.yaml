# warning[owner-unknown] at line 7: only Debian and Ubuntu have this group; suggest wheel
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    os: rhel
    files: {/etc/a: {content: a, group: sudo}}
