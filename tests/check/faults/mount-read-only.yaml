# error[mount-read-only] at line 9: the file cannot be written
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    mounts:
      /srv/a: {device: /dev/vdb, options: [ro]}
    files:
      /srv/a/b: {content: x}
# fix: [", options: [ro]", ""]
