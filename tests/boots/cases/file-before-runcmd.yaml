# boots: raw `runcmd` finds the plain files of the bundle
# carriers: cloud-init
# holds: test -e /var/lib/hello
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/opt/hello: {content: "#!/bin/sh\ntouch /var/lib/hello\n", mode: "0755"}}
    cloudInit: {runcmd: [[/opt/hello]]}
