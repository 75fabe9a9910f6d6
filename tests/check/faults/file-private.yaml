# warning[file-private] at line 9 or 11: a file with a secret is for root alone
apiVersion: swc/v1
name: demo
secrets:
  key: {file: /run/key}
nodes:
  host-1:
    files:
      /etc/a: {content: '${{ secrets.key }}'}
    services:
      a: {command: [cat, /etc/a], user: daemon}
# fix: ["key }}'}", "key }}', owner: daemon}"]
