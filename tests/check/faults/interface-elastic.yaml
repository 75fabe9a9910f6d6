# error[interface-elastic] at line 9: every machine of the pool would take this address
apiVersion: swc/v1
name: demo
pools:
  more:
    elastic: true
    interfaces:
      eth0:
        addresses: [192.0.2.10/24]
# fix: ["addresses: [192.0.2.10/24]", "dhcp: true"]
