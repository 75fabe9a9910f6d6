# error[pod-range-unused] at line 12: with k3s's own CNI the cluster hands out the ranges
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
    podRanges: [10.42.0.0/24]
# fix: ["\n    podRanges: [10.42.0.0/24]", ""]
