# error[join-secret-inline] at line 10: a token belongs in a secret
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  endpoint: api.example.org
  join:
    token: abcdef.0123456789abcdef
    caHash: sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb
network: {mesh: none}
nodes:
  worker-1: {}
# fix: ["abcdef.0123456789abcdef", "${{ secrets.token }}"]
# fix: ["network:", "secrets:\n  token: {build: true}\nnetwork:"]
