# warning[sysctl-value] at line 6: the kernel knows no units
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    sysctls: {net.core.rmem_max: 16M}
# fix: ["16M", "16777216"]
