# error[k0s-balancer-conflict] at line 14: k0s takes one or the other
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    k0s:
      spec:
        api: {externalAddress: api.example.org}
        network: {nodeLocalLoadBalancing: {enabled: true}}
# fix: ["\n        api: {externalAddress: api.example.org}", ""]
