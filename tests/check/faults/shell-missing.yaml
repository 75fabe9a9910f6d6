# warning[shell-missing] at line 7: nothing installs zsh
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users:
      ops: {shell: /bin/zsh}
# fix: ["users:", "packages: [zsh]\n    users:"]
