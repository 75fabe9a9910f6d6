# warning[sysctl-unknown] at line 6: a letter is missing; suggest vm.swappiness
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    sysctls: {vm.swapiness: 10}
