# boots: a switch reaches the kernel as a number
# holds: cd /proc/sys/net/ipv4; test "$(cat ip_nonlocal_bind tcp_sack | xargs)" = "1 0"
apiVersion: swc/v1
name: t
nodes:
  node:
    sysctls: {net.ipv4.ip_nonlocal_bind: true, net.ipv4.tcp_sack: off}
