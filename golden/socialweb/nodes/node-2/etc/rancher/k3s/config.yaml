node-label:
  - "topology.kubernetes.io/zone=home"
