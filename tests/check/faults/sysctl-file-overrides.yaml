# warning[need-overridden] at line 13: this file is read after the generated one, and turns off the forwarding that pods need
apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    files:
      /etc/sysctl.d/99-baseline.conf:
        content: |
          kernel.kptr_restrict = 2
          net.ipv4.ip_forward = 0
