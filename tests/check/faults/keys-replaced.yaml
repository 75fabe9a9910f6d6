# warning[keys-replaced] at line 7: the link replaces the keys
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {ops: {sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org]}}
    links: {/home/ops/.ssh/authorized_keys: /etc/keys}
# fix: ["\n    links: {/home/ops/.ssh/authorized_keys: /etc/keys}", ""]
