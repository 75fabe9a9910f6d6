# An image for a pool, and a small bundle for each machine that boots from it.
# Hosts and hashes are examples.
apiVersion: swc/v1
name: shop

delivery: {executor: image}

defaults:
  platform: aws

pools:
  web:
    downloads:
      /usr/local/bin/storefront:
        url: https://files.example.org/storefront
        sha256: 5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978
        mode: "0755"
    services:
      storefront:
        command: /usr/local/bin/storefront
        flags: {name: "${{ node.name }}"}

nodes:
  web-1: {pools: [web]}
  web-2: {pools: [web]}
