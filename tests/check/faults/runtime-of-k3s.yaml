# error[wrong-distribution] at line 8: k3s has containerd inside it
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
  runtime: {containerd: {version: 2.3.4}}
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
