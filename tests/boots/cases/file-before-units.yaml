# boots: under Ignition, even the image's earliest unit finds the plain files of the bundle
# carriers: ignition
# prepare: U=$ROOT/usr/lib/systemd/system; printf '[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\n[Service]\nType=oneshot\nExecStart=/opt/hello\n' >$U/earliest.service; ln -s ../earliest.service $U/sysinit.target.wants/
# holds: test -e /var/lib/hello
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/opt/hello: {content: "#!/bin/sh\ntouch /var/lib/hello\n", mode: "0755"}}
