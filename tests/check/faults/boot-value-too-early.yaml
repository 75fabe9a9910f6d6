# warning[boot-value-too-early] at line 9 or 11: files are written before the command that may make the secret
apiVersion: swc/v1
name: demo
secrets:
  key: {file: /run/key}
nodes:
  host-1:
    files:
      /etc/a: {content: '${{ secrets.key }}'}
    run:
      a: {command: [ssh-keygen, -f, /run/key]}
# fix: ["/run/key]}", "/run/key], stage: early}"]
