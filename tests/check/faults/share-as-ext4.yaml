# error[device-invalid] at line 9: a share is no disk
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    mounts:
      /srv/media:
        device: nas.example.org:/media
        format: ext4
# fix: ["ext4", "nfs"]
