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
