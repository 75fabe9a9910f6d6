# boots: a unit of the image replaces, extends, removes and gives away files of the bundle before the executor starts
# prepare: U=$ROOT/usr/lib/systemd/system; mkdir -p $U/swc-node-bootstrap.service.d; printf '[Unit]\nWants=meddler.service\nAfter=meddler.service\n' >$U/swc-node-bootstrap.service.d/meddler.conf; printf '[Service]\nType=oneshot\nExecStart=/bin/sh -ec "cd /etc/t; echo x >replaced; echo x >>extended; rm removed; chown nobody owned; ln -sf /etc/debian_version linked; touch /var/lib/meddled"\n' >$U/meddler.service
# holds: test -e /var/lib/meddled; cd /etc/t; test "$(cat replaced extended removed owned linked | xargs)" = "one twothree fourfive"; test $(stat -c %U owned) = root; test ! -L linked; test ! -e /var/lib/swc/spare
apiVersion: swc/v1
name: t
nodes:
  node:
    files:
      /etc/t/replaced: {content: "  one\n"}
      /etc/t/extended: {content: two}
      /etc/t/removed: {content: "three\n\n"}
      /etc/t/owned: {content: four}
      /etc/t/linked: {content: "five\n"}
