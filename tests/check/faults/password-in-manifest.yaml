# error[secret-exposed] at line 6: a password's hash is written out
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {ops: {passwordHash: '$6$salt$abcdefgh'}}
