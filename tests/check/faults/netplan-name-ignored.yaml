# warning[file-ignored] at line 8: netplan reads *.yaml only
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    os: ubuntu
    files:
      /etc/netplan/60-storage.yml:
        mode: "0600"
        content: |
          network:
            version: 2
            ethernets:
              eth1: {addresses: [198.51.100.7/24]}
