# error[device-invalid] at line 7: a device lies under /dev
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    mounts:
      /srv/a: {device: /vdb}
# fix: ["/vdb", "/dev/vdb"]
