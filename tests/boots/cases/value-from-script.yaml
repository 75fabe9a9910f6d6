# boots: what a value's command needs comes first: its script, the script's owner, a download that the script calls
# holds: grep -qx 'zone=z-hunter2pw' /etc/app.conf
apiVersion: swc/v1
name: demo
facts: {zone: {command: [/usr/local/bin/zone]}}
nodes:
  node:
    users: {probe: {system: true}}
    downloads: {/usr/local/bin/get-secret: {url: "http://192.0.2.1:8080/get-secret", sha256: cb243c8cdd43e315ebe35aefe7c4e22b963df788984c5909faf54551b0a4fe5b}}
    files:
      /etc/app.conf: {content: "zone=${{ facts.zone }}\n"}
      /usr/local/bin/zone: {content: "#!/bin/sh\nset -e\ns=$(get-secret)\necho z-$s\n", mode: "0750", owner: probe}
