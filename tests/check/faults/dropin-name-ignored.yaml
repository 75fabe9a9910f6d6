# warning[file-ignored] at line 9: sudo skips a file in sudoers.d whose name holds a dot
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users:
      deploy: {}
    files:
      /etc/sudoers.d/deploy.conf:
        mode: "0440"
        content: |
          deploy ALL=(root) NOPASSWD: /usr/bin/systemctl
