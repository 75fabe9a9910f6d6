# warning[sysctl-unknown] at line 7: no such group; suggest net
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    sysctls:
      nte.ipv4.ip_forward: 1
# fix: ["nte.", "net."]
