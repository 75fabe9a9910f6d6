# warning[updates-overlap] at line 7: three control planes share one window; suggest a window of its own
apiVersion: swc/v1
name: t
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image, endpoint: api.example.org}
defaults:
  role: control-plane
  updates: {day: sun, start: "03:00"}
nodes:
  cp-1: {addresses: [192.0.2.10], init: true}
  cp-2: {addresses: [192.0.2.11]}
  cp-3: {addresses: [192.0.2.12]}
# fix: ["\n  updates: {day: sun, start: \"03:00\"}", ""]
# fix: ["init: true}", "init: true, updates: {start: \"02:00\"}}"]
# fix: [".11]}", ".11], updates: {start: \"03:00\"}}"]
# fix: [".12]}", ".12], updates: {start: \"04:00\"}}"]
