# error[uid-twice] at line 7 or 8: two users, one number
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users:
      a: {uid: 1500}
      b: {uid: 1500}
# fix: ["b: {uid: 1500}", "b: {uid: 1501}"]
