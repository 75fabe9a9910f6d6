# warning[kubernetes-setting-ignored] at line 9: k3s has no component of this name, so Traefik stays on
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
defaults:
  k3s: {disable: [treafik]}
nodes:
  cp: {role: control-plane, addresses: [192.0.2.10]}
