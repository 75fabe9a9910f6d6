# error[mount-noexec] at line 12: k3s unpacks its programs under this folder, and cannot run them there
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    mounts:
      /var/lib/rancher:
        device: /dev/disk/by-id/virtio-data
        options: [nodev, noexec]
# fix: [", noexec", ""]
