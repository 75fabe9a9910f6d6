# warning[file-part-ignored] at line 12: k3s applies every file in this folder, and this one holds no Kubernetes object
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    files:
      /var/lib/rancher/k3s/server/manifests/registries.yaml:
        content: |
          mirrors:
            docker.io: {endpoint: ["https://mirror.example.org"]}
