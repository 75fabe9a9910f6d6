# boots: a missing optional disk holds back only the service that uses it
# times: 2
# holds: systemctl is-active app && ! systemctl is-active store
apiVersion: swc/v1
name: demo
nodes:
  node:
    mounts: {/data: {device: /dev/disk/by-id/absent, options: [nofail]}}
    services:
      app: {command: [/bin/sleep, "999"]}
      store: {command: [/bin/sleep, "999"], environment: {STORE: /data/store}}
