# boots: a package that an update brings does not replace a file that the executor wrote at first boot
# carriers: cloud-init
# holds: swc-boot apply /root/next.tar.gz --update; swc-boot verify; test "$(cat /usr/share/webd/index.html) $(stat -c %U /usr/share/webd/index.html)" = "ours daemon"
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/usr/share/webd/index.html: {content: ours, owner: daemon}}
