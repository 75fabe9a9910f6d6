# error[gateway-invalid] at line 9: two default gateways of one family
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eth0:
        addresses: [192.0.2.10/24]
        gateways: [192.0.2.1, 192.0.2.2]
# fix: [", 192.0.2.2", ""]
