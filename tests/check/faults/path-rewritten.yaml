# warning[path-shared] at line 7: NetworkManager writes it too; suggest dns=none
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    os: rhel
    files: {/etc/resolv.conf: {content: "nameserver 192.0.2.1\n"}}
