# error[gateway-outside-subnet] at line 9: the gateway is no neighbour
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eth0:
        addresses: [192.0.2.10/24]
        gateways: [198.51.100.1]
# fix: ["198.51.100.1", "192.0.2.1"]
