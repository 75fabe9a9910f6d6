# error[kubernetes-setting-refused] at line 9: k0s 1.34 has no such field, and exits
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: image
defaults:
  k0s: {spec: {metricsServer: {}}}
nodes:
  cp: {role: control-plane, addresses: [192.0.2.10]}
# fix: ["v1.34.3", "v1.36.3"]
