# One control plane and an elastic pool, from an image, with the distribution's CNI where it has one.
apiVersion: swc/v1
include: [kubernetes.yaml]

kubernetes: {install: image}

network:
  cni: ${{ 'external' if vars.distribution == 'kubeadm' else 'distribution' }}
  nodeRanges: [192.0.2.0/24]

pools:
  workers: {elastic: true, platform: aws}

nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10]}
