apiVersion: "v1"
kind: "Secret"
metadata:
  name: "bootstrap-token-worker"
  namespace: "kube-system"
stringData:
  auth-extra-groups: "system:bootstrappers:kubeadm:default-node-token"
  token-id: "worker"
  token-secret: "${{ secrets.worker-token | json }}"
  usage-bootstrap-authentication: "true"
  usage-bootstrap-signing: "true"
type: "bootstrap.kubernetes.io/token"
---
apiVersion: "v1"
kind: "Secret"
metadata:
  name: "bootstrap-token-contrl"
  namespace: "kube-system"
stringData:
  auth-extra-groups: "system:bootstrappers:kubeadm:default-node-token"
  token-id: "contrl"
  token-secret: "${{ secrets.controller-token | json }}"
  usage-bootstrap-authentication: "true"
  usage-bootstrap-signing: "true"
type: "bootstrap.kubernetes.io/token"
