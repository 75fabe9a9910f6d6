# error[component-flag] at line 13: the kubelet lost this flag in 1.27, and exits on it
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    kubeadm:
      InitConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            container-runtime: remote
# fix: ["\n    kubeadm:\n      InitConfiguration:\n        nodeRegistration:\n          kubeletExtraArgs:\n            container-runtime: remote", ""]
