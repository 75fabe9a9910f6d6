# error[mount-point-invalid] at line 7: the disk would hide what the node boots from
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    mounts:
      /var: {device: /dev/vdb}
# fix: ["/var:", "/var/lib/app:"]
