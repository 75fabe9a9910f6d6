# k3s agents behind NAT, in an elastic pool, that fetch their join material from OpenBao.
apiVersion: swc/v1
name: matrix
prefix: ${{ vars.prefix }}

kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
  join: {openbao: "${{ {'mount': 'nodes', 'path': 'join'} if vars.named else {} }}"}

openbao:
  address: https://127.0.0.1:18200
  ticket: exampleticket
  login: {role: node, file: /run/provisioner/jwt}

network:
  nodeLocalDns: 169.254.20.10
  mesh: meshd
  meshd:
    baseUrl: https://mesh.example.org
    sha256: {x86_64: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17}

defaults:
  arch: x86_64
  mounts: {/var/lib/data: {device: /dev/disk/by-id/virtio-data}}

pools:
  workers: {elastic: true}
