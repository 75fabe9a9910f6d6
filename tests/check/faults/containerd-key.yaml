# warning[containerd-key] at line 12: containerd skips the key; suggest sandbox_image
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
          sandbox_imge: registry.example.org/pause:3.10
# fix: ["sandbox_imge", "sandbox_image"]
