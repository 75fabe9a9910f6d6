# boots: a file of keys keeps those of `sshKeys`
# holds: cd ~ada/.ssh; grep -qx "# by hand" authorized_keys; runuser -u ada -- grep -q ^ssh-ed25519 authorized_keys
apiVersion: swc/v1
name: t
nodes:
  node:
    users: {ada: {sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org]}}
    files: {/home/ada/.ssh/authorized_keys: {content: "# by hand"}}
