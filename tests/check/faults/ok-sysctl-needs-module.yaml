# ok: the bundle loads nf_conntrack, which brings this parameter
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    sysctls:
      net.netfilter.nf_conntrack_max: 262144
