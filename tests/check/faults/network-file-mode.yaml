# warning[file-mode] at line 8: NetworkManager ignores a keyfile that others may read, and the default mode is 0644
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    os: fedora-coreos
    files:
      /etc/NetworkManager/system-connections/storage.nmconnection:
        content: |
          [connection]
          id=storage
          type=ethernet
          interface-name=eth1
          [ipv4]
          method=auto
