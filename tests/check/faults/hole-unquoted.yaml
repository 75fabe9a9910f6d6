# warning[boot-value-unquoted] at line 11: outside double quotes the value is not escaped, so a shell that reads this file cuts it at the first space
apiVersion: swc/v1
name: demo
secrets:
  passphrase: {file: /etc/passphrase, trim: true}
nodes:
  host-1:
    files:
      /etc/default/backup:
        content: |
          PASSPHRASE=${{ secrets.passphrase }}
# fix: ["=${{ secrets.passphrase }}", "=\"${{ secrets.passphrase }}\""]
