# error[filesystem-unmounted] at line 8 or 11: Ignition writes the file to a disk that nothing mounts afterwards
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    os: fedora-coreos
    files:
      /var/data/app.conf: {content: a}
    ignition:
      storage:
        filesystems: [{device: /dev/sdb, format: xfs, path: /var/data}]
# fix: ["ignition:\n      storage:\n        filesystems: [{device: /dev/sdb, format: xfs, path: /var/data}]", "mounts:\n      /var/data: {device: /dev/sdb, format: xfs}"]
