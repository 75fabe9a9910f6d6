# error[static-pod-file-unmounted] at line 18: no `extraVolumes` entry brings this file into the API server's pod, so it never starts
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    files:
      /etc/kubernetes/audit.yaml:
        content: |
          {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}
    kubeadm:
      ClusterConfiguration:
        apiServer:
          extraArgs:
            audit-log-path: "-"
            audit-policy-file: /etc/kubernetes/audit.yaml
# fix: ["apiServer:", "apiServer:\n          extraVolumes:\n            - {name: audit, hostPath: /etc/kubernetes/audit.yaml, mountPath: /etc/kubernetes/audit.yaml}"]
