# error[route-invalid] at line 8: the router is of the other family
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      eno1:
        routes: {"2001:db8:1::/48": 192.0.2.2}
# fix: ["\"2001:db8:1::/48\"", "203.0.113.0/24"]
