# warning[uid-taken] at line 7: the image's first account has this number
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users:
      ops: {uid: 1000}
# fix: ["1000", "1500"]
