# error[install-unavailable] at line 7: k0s has no packages
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: packages
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["install: packages", "install: image"]
