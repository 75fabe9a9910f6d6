# warning[path-taken] at line 6: the image has this folder
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files: {/etc/apt: {content: a}}
# fix: ["/etc/apt:", "/etc/apt/notes:"]
