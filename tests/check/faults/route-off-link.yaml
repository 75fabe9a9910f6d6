# error[gateway-outside-subnet] at line 9: the route's router is no neighbour
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eno1:
        addresses: [192.0.2.10/24]
        routes: {203.0.113.0/24: 198.51.100.1}
# fix: ["198.51.100.1", "192.0.2.1"]
