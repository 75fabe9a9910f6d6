# error[k0s-port-privileged] at line 8: no load balancer stands between port 443 and the API server
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: image
  endpoint: 192.0.2.10:443
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
# fix: [":443", ":6443"]
