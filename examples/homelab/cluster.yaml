# Three k3s nodes on Proxmox, libvirt or bare metal, with no DHCP server. Each boots a stock Debian cloud image from
# its seed.iso, and keeps k3s's state on a second disk. Addresses, keys and hashes are examples.
apiVersion: swc/v1
name: homelab

vars:
  lan: 192.0.2.0/24
  # Serves k3s, and as /downloads the folder that `bundle` writes to out/downloads.
  files: http://192.0.2.1:8080

delivery:
  executor: download
  baseUrl: ${{ vars.files }}/downloads

kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  download:
    url: ${{ vars.files }}/k3s
    sha256: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17

defaults:
  os: debian
  arch: x86_64
  interfaces:
    lan:
      gateways: ["${{ vars.lan | host(1) }}"]
      dns: ["${{ vars.lan | host(1) }}"]
  mounts:
    /var/lib/rancher:
      # A virtio disk with the serial number "data". It is formatted only if it is blank.
      device: /dev/disk/by-id/virtio-data
      options: [noatime]
  users:
    ops:
      sudo: true
      sshKeys:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org

nodes:
  k3s-1:
    role: control-plane
    schedulable: true
    interfaces:
      lan: {mac: "02:00:00:00:00:0b", addresses: [192.0.2.11/24]}
  k3s-2:
    interfaces:
      lan: {mac: "02:00:00:00:00:0c", addresses: [192.0.2.12/24]}
  k3s-3:
    interfaces:
      lan: {mac: "02:00:00:00:00:0d", addresses: [192.0.2.13/24]}
