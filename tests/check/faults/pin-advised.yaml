# warning[pin-advised] at line 6: this kubeadm needs crictl; suggest swc-gen lock
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.30.3
  install: download
  download: {sha256: ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb}
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
# fix: ["1.30.3", "1.34.3"]
