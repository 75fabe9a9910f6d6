# warning[firewall-blocks-ssh] at line 10: sshd is moved to port 2200, which `inbound: drop` closes
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users:
      ops:
        sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org]
    firewall:
      inbound: drop
      allow:
        ssh: {ports: [22]}
    files:
      /etc/ssh/sshd_config.d/10-port.conf:
        content: |
          Port 2200
