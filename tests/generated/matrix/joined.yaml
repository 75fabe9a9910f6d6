# Workers of a cluster that was made elsewhere, over meshd, with a token from OpenBao.
apiVersion: swc/v1
include: [kubernetes.yaml]

secrets:
  token: {openbao: {mount: nodes, path: join, field: token}}

openbao:
  address: https://bao.example.org
  login: {role: node, file: /run/provisioner/jwt}

kubernetes:
  install: image
  endpoint: api.example.org:6443
  join: {token: "${{ secrets.token }}", caHash: "sha256:${{ vars.hash }}"}

network:
  mesh: meshd
  meshd: {baseUrl: "https://mesh.example.org", sha256: {x86_64: "${{ vars.hash }}"}}
  cniDownload: "${{ none if vars.os in ['debian', 'ubuntu', 'rhel'] else {'sha256': vars.hash} }}"

nodes:
  worker-1: {addresses: auto}
