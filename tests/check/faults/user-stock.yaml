# warning[user-stock] at line 6: the system has this account, with no shell
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {proxy: {sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org]}}
# fix: ["{proxy:", "{ops:"]
