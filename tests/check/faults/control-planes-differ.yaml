# error[control-planes-differ] at line 12: a cluster has one domain
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
  endpoint: api.example.org
defaults: {role: control-plane}
nodes:
  cp-1: {addresses: [192.0.2.10], init: true}
  cp-2: {addresses: [192.0.2.11], k3s: {cluster-domain: shop.local}}
  cp-3: {addresses: [192.0.2.12]}
# fix: [", k3s: {cluster-domain: shop.local}", ""]
# fix: ["{role: control-plane}", "{role: control-plane, k3s: {cluster-domain: shop.local}}"]
