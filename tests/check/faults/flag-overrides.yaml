# warning[flag-overrides] at line 12: the manifest decides the pod range; suggest network.pods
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
    k3s: {cluster-cidr: 10.0.0.0/16}
# fix: ["\n    k3s: {cluster-cidr: 10.0.0.0/16}", ""]
# fix: ["nodes:", "network: {pods: [10.0.0.0/16]}\nnodes:"]
