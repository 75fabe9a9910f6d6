# warning[path-taken] at line 7: the account is made with this folder
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {ops: {}}
    links: {/home/ops: /srv/ops}
