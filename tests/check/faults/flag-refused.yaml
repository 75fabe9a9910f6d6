# error[flag-refused] at line 12: this would reset the cluster at each start
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    k3s: {cluster-reset: true}
# fix: ["\n    k3s: {cluster-reset: true}", ""]
