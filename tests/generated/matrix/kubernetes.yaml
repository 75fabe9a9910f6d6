# What the clusters of the matrix share.
apiVersion: swc/v1
name: matrix

vars:
  hash: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17
  packages: ${{ vars.distribution == 'kubeadm' and vars.os in ['debian', 'ubuntu', 'rhel'] }}

kubernetes:
  distribution: ${{ vars.distribution }}
  version: ${{ vars.version }}

defaults:
  os: ${{ vars.os }}
  arch: x86_64
  firewall: {inbound: drop}
