# boots: no kind of trigger lets its service start at boot, and a timer that starts another does not hold back its namesake
# holds: swc-boot status --healthy --wait; test "$(echo /run/ran-*)" = /run/ran-namesake; systemctl is-active listen.socket watch.path every@instance.timer; touch /run/go; timeout 20 sh -c 'until test -e /run/ran-path; do sleep 0.1; done'
apiVersion: swc/v1
name: t
nodes:
  node:
    services:
      by-socket: {command: [/usr/bin/touch, /run/ran-socket]}
      by-path: {command: [/bin/mv, /run/go, /run/ran-path]}
      by-drop-in: {command: [/usr/bin/touch, /run/ran-drop-in]}
      by-file: {command: [/usr/bin/touch, /run/ran-file]}
      instance: {command: [/usr/bin/touch, /run/ran-instance]}
      namesake: {command: [/usr/bin/touch, /run/ran-namesake]}
    files:
      /etc/systemd/system/filed.timer: {content: "[Timer]\nOnActiveSec=12h\nUnit=by-file.service\n[Install]\nWantedBy=timers.target\n"}
    units:
      listen.socket: {content: "[Socket]\nListenStream=/run/listen\nService=by-socket.service\n"}
      watch.path: {content: "[Path]\nPathExists=/run/go\nUnit = by-path.service\n[Install]\nWantedBy=paths.target\n"}
      filed.timer: {enabled: true}
      namesake.timer:
        content: "[Timer]\nOnActiveSec=12h\n[Install]\nWantedBy=timers.target\n"
        dropIns: {other.conf: "[Timer]\nUnit=by-drop-in.service\n"}
      every@.timer: {content: "[Timer]\nOnActiveSec=12h\nUnit=%i.service\n[Install]\nWantedBy=timers.target\n"}
      every@instance.timer: {enabled: true}
