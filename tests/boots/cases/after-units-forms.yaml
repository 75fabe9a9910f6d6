# boots: after-units waits for what a started unit wants, repeats no unit, and does not wait for what follows the executor
# holds: test $(wc -l </run/once) = 1; swc-boot status --healthy --wait; test -e /run/last
apiVersion: swc/v1
name: t
nodes:
  node:
    cloudInit: {runcmd: [swc-boot status --wait]}
    services:
      app: {command: [/bin/sleep, "999"], wants: [slow.service]}
    units:
      slow.service: {content: "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'sleep 1; echo >>/run/once'\n"}
      last.service: {content: "[Unit]\nAfter=cloud-final.service\n[Service]\nType=oneshot\nExecStart=/usr/bin/touch /run/last\n[Install]\nWantedBy=cloud-init.target\n"}
    run: {check: {command: [/usr/bin/test, -e, /run/once], stage: after-units}}
