# boots: a file waits behind the command that stores its credential
# holds: grep -qx key=made /etc/app.conf
apiVersion: swc/v1
name: t
secrets: {key: {credential: app-key}}
nodes:
  node:
    files: {/etc/app.conf: {content: "key=${{ secrets.key }}\n"}}
    run: {store: {command: [sh, -c, "mkdir -p /etc/credstore; printf made >/etc/credstore/app-key"]}}
