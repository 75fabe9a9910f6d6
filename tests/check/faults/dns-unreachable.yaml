# error[dns-unreachable] at line 9: the interface has no IPv4 address
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eth0:
        addresses: ['2001:db8::10/64']
        dns: [192.0.2.1]
# fix: ["[192.0.2.1]", "['2001:db8::1']"]
