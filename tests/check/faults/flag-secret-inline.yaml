# error[flag-secret-inline] at line 14: a token belongs in a secret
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
  worker-1:
    addresses: [192.0.2.11]
    k3s: {token: hunter2}
# fix: ["\n    k3s: {token: hunter2}", ""]
