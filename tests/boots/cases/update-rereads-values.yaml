# boots: an update that changes only what a value comes from writes the value's files again, and restarts their readers
# carriers: cloud-init
# holds: swc-boot apply /root/next.tar.gz --update; swc-boot status --healthy --wait; test "$(cat /etc/app/* /run/seen | xargs)" = "new new new new"; test $(cat /etc/kept) = $(cat /run/first-kept)
apiVersion: swc/v1
name: t
facts:
  script: {command: [outer]}
  owned: {file: /etc/owned}
  told: {file: /var/lib/told}
  kept: {command: [cat, /proc/sys/kernel/random/uuid]}
nodes:
  node:
    files:
      /usr/local/bin/outer: {content: "#!/bin/sh\nexec sh /opt/inner\n", mode: "0755"}
      /opt/inner: {content: "echo old\n"}
      /etc/owned: {content: old, owner: daemon}
      /etc/app/script: {content: "${{ facts.script }}\n"}
      /etc/app/owned: {content: "${{ facts.owned }}\n"}
      /etc/app/told: {content: "${{ facts.told }}\n"}
      /etc/kept: {content: "${{ facts.kept }}"}
    services:
      app: {command: [sh, -c, "cat /etc/app/script >/run/seen; exec sleep 999"]}
    run:
      tell: {command: [sh, -c, "echo old >/var/lib/told"], repeat: on-change}
      note: {command: [cp, /etc/kept, /run/first-kept], stage: after-units}
