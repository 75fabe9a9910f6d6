# error[virtual-ip-invalid] at line 15: keepalived and kube-vip would each give it to a node
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  virtualIp: {address: 192.0.2.5}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    init: true
  cp-2: {role: control-plane, addresses: [192.0.2.11]}
  cp-3: {role: control-plane, addresses: [192.0.2.12], os: flatcar}
# fix: [", os: flatcar", ""]
