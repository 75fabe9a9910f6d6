# warning[file-private] at line 7: the user is not in that group
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {app: {system: true}}
    files: {/etc/a: {content: a, group: adm, mode: "0640"}}
    units: {a.service: {content: "[Service]\nUser=app\nExecStart=/bin/cat /etc/a\n"}}
