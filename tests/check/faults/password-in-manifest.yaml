# error[secret-exposed] at line 6: a password's hash is written out
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {ops: {passwordHash: '$6$salt$abcdefgh'}}
# fix: ["'$6$salt$abcdefgh'", "'${{ secrets.hash }}'"]
# fix: ["nodes:", "secrets:\n  hash: {build: true}\nnodes:"]
