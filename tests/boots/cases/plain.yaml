# boots: a file and a service, over two boots
# holds: systemctl is-active app
# times: 2
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/etc/app.conf: {content: "a\n"}}
    services: {app: {command: [/bin/sleep, "999"]}}
