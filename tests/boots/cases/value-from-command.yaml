# boots: a file waits behind the command that writes its value, and a later command still finds the file
# holds: grep -qx key=k1-7 /var/lib/seen
apiVersion: swc/v1
name: demo
facts: {number: {command: [cat, /var/lib/number]}}
secrets: {key: {file: /run/key}}
nodes:
  node:
    files: {/etc/app.conf: {content: "key=${{ secrets.key }}-${{ facts.number }}\n"}}
    run:
      make: {command: [sh, -c, "printf k1 >/run/key"]}
      count: {command: [sh, -c, "echo 7 >/var/lib/number"]}
      use: {command: [cp, /etc/app.conf, /var/lib/seen]}
