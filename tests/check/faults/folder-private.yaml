# warning[file-private] at line 7: the service cannot enter its folder; suggest owner: app
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {app: {system: true}}
    directories: {/srv/app: {mode: "0700"}}
    services: {a: {command: [sleep, "9"], user: app, workingDirectory: /srv/app}}
