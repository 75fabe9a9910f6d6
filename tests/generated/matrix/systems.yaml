# A control plane on each system, as its stock image needs it. `golden/systems/` holds a tree for each distribution.
apiVersion: swc/v1
name: systems
delivery: {executor: release}

vars:
  hash: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17
  plugins: {sha256: {x86_64: e175f649599b01e95b9bd5fb70cd84379179957a86608a4c1b11b9664cf15661}}
  is_k3s: ${{ vars.distribution == 'k3s' }}
  rancher: {url: "https://rpm.example.org/k3s", keyUrl: "https://rpm.example.org/key", keySha256: "${{ vars.hash }}"}
  is_kubeadm: ${{ vars.distribution == 'kubeadm' }}
  docker: {url: "https://rpm.example.org/docker", keyUrl: "https://rpm.example.org/key", keySha256: "${{ vars.hash }}"}

kubernetes:
  distribution: ${{ vars.distribution }}
  version: ${{ vars.version }}
  install: download
  download: {sha256: "${{ vars.hash }}"}
  endpoint: api.example.org

network:
  cniDownload: ${{ vars.plugins if vars.is_kubeadm else none }}

defaults: {role: control-plane, arch: x86_64}

nodes:
  debian: {os: debian, addresses: [192.0.2.10], init: true}
  ubuntu: {os: ubuntu, addresses: [192.0.2.11]}
  rhel:
    os: rhel
    addresses: [192.0.2.12]
    repositories:
      rancher: ${{ vars.rancher if vars.is_k3s else none }}
      docker: ${{ vars.docker if vars.is_kubeadm else none }}
    packages:
      k3s-selinux: ${{ true if vars.is_k3s else none }}
      containerd.io: ${{ true if vars.is_kubeadm else none }}
  fedora-coreos: {os: fedora-coreos, addresses: [192.0.2.13]}
  flatcar: {os: flatcar, addresses: [192.0.2.14]}
