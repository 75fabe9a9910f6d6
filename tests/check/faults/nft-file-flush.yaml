# warning[nft-file-flush] at line 15: each reload of nftables.service would erase the rules of kube-proxy and the CNI plugins
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    packages: {nftables: true}
    units:
      nftables.service: {enabled: true}
    files:
      /etc/nftables.conf:
        content: |
          flush ruleset
          table inet site {
            chain input { type filter hook input priority 0; }
          }
# fix: ["flush ruleset", "table inet site\n          flush table inet site"]
