# boots: an update restarts each service that names a changed file, in whatever way, and no other
# holds: swc-boot status --healthy --wait; swc-boot apply /root/next.tar.gz --update; swc-boot status --healthy --wait; test $(systemctl show -P ActiveState moved@one) = inactive; cd /run; wc -l starts-*; for name in flag folder emptied link relinked variable filed asked relative unpacked merged w-a; do test $(wc -l <starts-$name) = 2; done; for name in calm calm-once w-b; do test $(wc -l <starts-$name) = 1; done
apiVersion: swc/v1
name: t
nodes:
  node:
    files:
      /usr/local/bin/note: {mode: "0755", content: "#!/bin/sh\necho >>/run/starts-$1\ndate +%N >/var/lib/data/$1\nexec sleep 999\n"}
      /etc/flag.conf: {content: one}
      /etc/folder/deep/a.conf: {content: one}
      /etc/emptied/kept.conf: {content: same}
      /etc/emptied/dropped.conf: {content: one}
      /etc/real.conf: {content: one}
      /etc/variable.conf: {content: one}
      /etc/default/filed: {content: "CONFIG=/etc/by-file.conf\n"}
      /etc/by-file.conf: {content: one}
      /etc/asked.conf: {content: one}
      /etc/w/a.conf: {content: one}
      /etc/w/b.conf: {content: same}
      /srv/site/relative.conf: {content: one}
      /lib/merged.conf: {content: one}
      /srv/one.conf: {content: one}
      /srv/two.conf: {content: two}
    directories: {/var/lib/data: {}}
    links: {/etc/link.conf: real.conf, /etc/current.conf: /srv/one.conf}
    downloads:
      /opt/app:
        url: http://192.0.2.1:8080/app.tar.gz
        sha256: 2f9a49475a2bbe0ccd102b25d44e3982b53e10f21225ed591bfc49517e8edd48
        unpack: {strip: 1}
        owner: root
    services:
      flag: {command: [note, flag, --config=/etc/flag.conf]}
      folder: {command: [note, folder, /etc/folder/]}
      emptied: {command: [note, emptied, /etc/emptied]}
      link: {command: [note, link, /etc/link.conf]}
      relinked: {command: [note, relinked, /etc/current.conf]}
      variable: {command: [note, variable], environment: {OPTIONS: -v -c /etc/variable.conf}}
      filed: {command: [note, filed], directives: {Service: {EnvironmentFile: -/etc/default/filed}}}
      asked: {command: [note, asked], restartOn: [/etc/asked.conf]}
      relative: {command: [note, relative, relative.conf], workingDirectory: /srv/site}
      unpacked: {command: [/bin/sh, -c, "echo >>/run/starts-unpacked; exec /opt/app/bin/app"]}
      merged: {command: [note, merged, /usr/lib/merged.conf]}
      calm: {command: [note, calm, /var/lib/data, /opt/app/log, /etc/emptied/kept.conf]}
      calm-once: {command: [/bin/sh, -c, "echo >>/run/starts-calm-once; echo >/opt/app/log"], directives: {Service: {Type: oneshot}}}
    units:
      w@.service: {content: "[Service]\nExecStart=/usr/local/bin/note w-%i /etc/w/%i.conf\n"}
      moved@.service: {content: "[Service]\nExecStart=sleep 999\n[Install]\nWantedBy=multi-user.target\nDefaultInstance=one\n"}
      all.target: {content: "[Unit]\nWants=w@a.service w@b.service\n[Install]\nWantedBy=multi-user.target\n"}
