# boots: dropping an override brings back the image's file, and spares one that the node has changed
# holds: echo '[1]' >/var/lib/app/state.json; swc-boot apply /root/next.tar.gz --update; grep -q passwd /etc/nsswitch.conf; test $(grep -c ours /etc/nsswitch.conf) = 0; grep -q 1 /var/lib/app/state.json
apiVersion: swc/v1
name: t
nodes:
  node:
    files:
      /etc/nsswitch.conf: {content: "passwd: files\ngroup: files\nhosts: files dns\n# ours\n"}
      /var/lib/app/state.json: {content: "{}\n"}
