# warning[uid-taken] at line 6: www-data has this number
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {web: {uid: 33}}
