# warning[runtime-missing] at line 12: RHEL has no containerd
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  repository: {keySha256: ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    os: rhel
# fix: ["os: rhel", "os: rhel\n    provided: {units: [containerd.service]}"]
