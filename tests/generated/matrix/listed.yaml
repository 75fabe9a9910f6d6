# Three control planes and a worker, in dual stack over WireGuard, with raw settings and a data disk.
apiVersion: swc/v1
include: [kubernetes.yaml]

kubernetes:
  install: ${{ 'packages' if vars.packages else 'download' }}
  download: "${{ none if vars.packages else {'sha256': vars.hash} }}"
  repository: "${{ {'keySha256': vars.hash} if vars.packages else none }}"
  endpoint: api.example.org:443
  roleLabel: example.org/role
  manifests:
    space: {content: "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"}
    app: {url: "https://files.example.org/app.yaml", sha256: "${{ vars.hash }}", after: [space]}

network:
  pods: [10.42.0.0/16, "fd00:42::/56"]
  mesh: wireguard
  nodeLocalDns: 169.254.20.10
  cniDownload: "${{ none if vars.os in ['debian', 'ubuntu', 'rhel'] else {'sha256': vars.hash} }}"

defaults:
  proxy: {http: "http://proxy.example.org:3128"}
  mounts: {/var/lib/data: {device: /dev/disk/by-id/virtio-data}}
  run: {ready: {command: [touch, /var/lib/ready], stage: cluster-ready}}

pools:
  control: {role: control-plane}
  general:
    labels: {example.org/tier: batch}
    taints: {example.org/batch: "true:NoSchedule"}
    kubelet: {maxPods: 60}
    containerd: {debug: {level: warn}}

nodes:
  cp-1: {pools: [control], addresses: [192.0.2.10, "2001:db8::10"], init: true}
  cp-2: {pools: [control], addresses: [192.0.2.11, "2001:db8::11"], schedulable: true}
  cp-3: {pools: [control], addresses: [192.0.2.12, "2001:db8::12"]}
  worker-1: {pools: [general], addresses: [192.0.2.13, "2001:db8::13"]}
