# warning[uid-taken] at line 6: the first account is called admin only on AWS
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {admin: {uid: 1000}}
