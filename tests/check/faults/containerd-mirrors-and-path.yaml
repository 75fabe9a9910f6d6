# error[containerd-invalid] at line 13: containerd loads no CRI plugin when it has both `mirrors` and `config_path`
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    containerd:
      plugins:
        io.containerd.grpc.v1.cri:
          registry:
            config_path: /etc/containerd/certs.d
            mirrors:
              docker.io: {endpoint: ["https://mirror.example.org"]}
# fix: ["\n            config_path: /etc/containerd/certs.d", ""]
