# boots: cloud-init adds the cloud's key to a file of the bundle before the executor starts
# carriers: cloud-init
# holds: test -e /var/lib/ran; grep -q ours /root/.ssh/authorized_keys; grep -q " cloud$" /root/.ssh/authorized_keys; swc-boot apply --update; grep -q " cloud$" /root/.ssh/authorized_keys
# prepare: echo 'public-keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ cloud"]' >>$ROOT/var/lib/cloud/seed/nocloud/meta-data
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/root/.ssh/authorized_keys: {mode: "0600", content: "# ours\n"}}
    run: {mark: {command: [touch, /var/lib/ran]}}
