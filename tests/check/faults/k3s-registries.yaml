# error[file-invalid] at line 13: a mirror is a map with `endpoint`, not a list, so k3s exits as it starts
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    files:
      /etc/rancher/k3s/registries.yaml:
        content: |
          mirrors:
            docker.io:
              - https://mirror.example.org
