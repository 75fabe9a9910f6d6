# warning[cni-after-ready] at line 15: no node is Ready without a CNI, and nothing installs one before this stage
apiVersion: swc/v1
name: t
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  install: image
network: {cni: external}
nodes:
  cp:
    role: control-plane
    addresses: [192.0.2.10]
    provided: {programs: [/usr/local/bin/helm]}
    run:
      cni: {stage: cluster-ready, command: [/usr/local/bin/helm, install, cilium, cilium/cilium]}
# fix: ["stage: cluster-ready", "stage: api-ready"]
