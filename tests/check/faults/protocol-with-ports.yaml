# error[firewall-no-ports] at line 9: VRRP has no ports
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    firewall:
      inbound: drop
      allow:
        vrrp: {protocols: [vrrp], ports: [112]}
# fix: [", ports: [112]", ""]
