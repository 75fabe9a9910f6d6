# error[device-twice] at line 7 or 8: two mounts, one device
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    mounts:
      /srv/a: {device: /dev/vdb}
      /srv/b: {device: /dev/vdb}
# fix: ["/srv/b: {device: /dev/vdb}", "/srv/b: {device: /dev/vdc}"]
