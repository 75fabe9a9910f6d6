# warning[pin-same-hash] at line 8: the two nodes fetch different files, and one hash cannot fit both
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  download:
    sha256: 5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f5f
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10], arch: x86_64}
  worker-1: {addresses: [192.0.2.11], arch: aarch64}
# fix: ["sha256: 5f", "sha256:\n      aarch64: ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb\n      x86_64: 5f"]
