# warning[containerd-runtime-twice] at line 16: k3s finds crun by itself
apiVersion: swc/v1
name: demo
kubernetes:
  distribution: k3s
  version: v1.34.3+k3s1
  install: image
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    containerd:
      plugins:
        io.containerd.cri.v1.runtime:
          containerd:
            runtimes: {crun: {runtime_type: io.containerd.runc.v2}}
# fix: ["{crun:", "{own-crun:"]
