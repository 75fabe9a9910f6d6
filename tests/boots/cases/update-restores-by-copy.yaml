# boots: what cloud-init's files replaced comes back with its mode, or as the link that it was, and a rollback replaces it again
# carriers: cloud-init
# prepare: echo stock >$ROOT/etc/stock.conf; chmod 640 $ROOT/etc/stock.conf; ln -s debian_version $ROOT/etc/linked
# holds: swc-boot apply /root/next.tar.gz --update; grep -qx stock /etc/stock.conf; test $(stat -c %a /etc/stock.conf) = 640; test $(readlink /etc/linked) = debian_version; test ! -e /etc/new.conf; swc-boot rollback; test "$(cat /etc/stock.conf /etc/linked /etc/new.conf)" = abc; test ! -e /etc/other; swc-boot verify
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/etc/stock.conf: {content: a}, /etc/linked: {content: b}, /etc/new.conf: {content: c}}
