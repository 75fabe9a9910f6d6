# error[carrier-setting-invalid] at line 10: Ignition refuses a filesystem with a path and no format, and stops the boot
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    os: flatcar
    ignition:
      storage:
        filesystems:
          - device: /dev/vdb
            path: /var/data
