ipam:
  mode: "kubernetes"
k8sServiceHost: "192.0.2.5"
