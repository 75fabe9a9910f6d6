# error[openbao-link-address] at line 5: a link listens on a loopback address and a port
apiVersion: swc/v1
name: demo
openbao:
  address: https://0.0.0.0:18200
  ticket: exampleticketforopenbao
  login: {file: /run/jwt, role: node}
secrets:
  key: {openbao: {mount: kv, path: app, field: key}}
nodes:
  a:
    files:
      /etc/a: {content: '${{ secrets.key }}'}
# fix: ["0.0.0.0", "127.0.0.1"]
# fix: ["    files:", "    provided: {programs: [/usr/local/bin/dumbpipe]}\n    files:"]
