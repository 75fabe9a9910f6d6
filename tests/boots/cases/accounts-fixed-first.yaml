# boots: accounts with a fixed ID are made before others can take it, and a password comes from a secret
# prepare: printf '%s\n' '$6$salt$abcdefgh' >"$ROOT/etc/console-hash"
# holds: test "$(id -u zoe)" = 1001 && getent shadow ann | grep -qF 'ann:$6$salt$abcdefgh:' && ! journalctl | grep -F abcdefgh
apiVersion: swc/v1
name: demo
secrets: {console: {file: /etc/console-hash}}
nodes:
  node:
    users: {ann: {passwordHash: "${{ secrets.console }}"}, ben: {}, zoe: {uid: 1001}}
