# warning[setting-overridden] at line 11: sshd keeps the first value, and cloud-init's 50-cloud-init.conf, which says yes here, sorts before this file
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    cloudInit:
      ssh_pwauth: true
    files:
      /etc/ssh/sshd_config.d/99-keys-only.conf:
        content: |
          PasswordAuthentication no
# fix: ["99-keys-only", "00-keys-only"]
