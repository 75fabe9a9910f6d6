# error[join-incomplete] at line 9: kubeadm needs the CA's hash
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
  endpoint: api.example.org
  join: {token: '${{ secrets.token }}'}
secrets:
  token: {file: /etc/token}
network: {mesh: none}
nodes:
  worker-1: {}
# fix: ["token }}'}", "token }}', caHash: 'sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb'}"]
