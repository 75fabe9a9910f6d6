# boots: an early command has its own script and the accounts, and comes before downloads
# holds: test -e /var/lib/early && test -x /usr/local/bin/get-secret
apiVersion: swc/v1
name: demo
nodes:
  node:
    users: {ops: {}}
    downloads: {/usr/local/bin/get-secret: {url: "http://192.0.2.1:8080/get-secret", sha256: cb243c8cdd43e315ebe35aefe7c4e22b963df788984c5909faf54551b0a4fe5b}}
    files:
      /usr/local/bin/prepare:
        content: "#!/bin/sh\nid ops && test ! -e /usr/local/bin/get-secret && touch /var/lib/early\n"
        mode: "0750"
        group: adm
    run: {prepare: {stage: early, command: [/usr/local/bin/prepare]}}
