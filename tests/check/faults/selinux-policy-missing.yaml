# warning[selinux-policy-missing] at line 10: k3s on RHEL without its policy; suggest k3s-selinux
apiVersion: swc/v1
name: t
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  download: {sha256: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17}
nodes:
  cp-1:
    os: rhel
    arch: x86_64
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["os: rhel", "os: rhel\n    packages: [k3s-selinux]"]
