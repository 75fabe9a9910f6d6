# error[k0s-cannot-join] at line 12: nothing joins a single controller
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
    k0s: {single: true}
  worker-1:
    addresses: [192.0.2.11]
    role: worker
# fix: ["k0s: {single: true}", "schedulable: true"]
