apiVersion: "v1"
kind: "Secret"
metadata:
  name: "bootstrap-token-worker"
  namespace: "kube-system"
stringData:
  token-id: "worker"
  token-secret: "${{ join.worker-token | json }}"
  usage-bootstrap-authentication: "true"
type: "bootstrap.kubernetes.io/token"
---
apiVersion: "v1"
kind: "Secret"
metadata:
  name: "bootstrap-token-contrl"
  namespace: "kube-system"
stringData:
  token-id: "contrl"
  token-secret: "${{ join.controller-token | json }}"
  usage-bootstrap-controller-join: "true"
  usage-controller-join: "true"
type: "bootstrap.kubernetes.io/token"
