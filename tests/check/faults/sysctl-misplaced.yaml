# warning[sysctl-unknown] at line 6: it lies in another folder; suggest net.core.somaxconn
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    sysctls: {net.ipv4.somaxconn: 1024}
