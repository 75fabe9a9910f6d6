# warning[owner-unknown] at line 7: joining a group makes no user; suggest only a group
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {ops: {groups: [builders]}}
    directories: {/srv/build: {owner: builders}}
