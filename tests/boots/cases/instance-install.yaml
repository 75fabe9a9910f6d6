# boots: an enabled instance starts only if its template's [Install] section is for a normal boot
# holds: swc-boot status --healthy --wait; systemctl is-enabled on-sleep@a; test "$(echo /run/ran-*)" = /run/ran-boot-a
apiVersion: swc/v1
name: t
nodes:
  node:
    units:
      on-sleep@.service: {content: "[Service]\nType=oneshot\nExecStart=/usr/bin/touch /run/ran-sleep-%i\n[Install]\nWantedBy=sleep.target\n"}
      on-sleep@a.service: {enabled: true}
      on-boot@.service: {content: "[Service]\nType=oneshot\nExecStart=/usr/bin/touch /run/ran-boot-%i\n[Install]\nWantedBy=multi-user.target\n"}
      on-boot@a.service: {enabled: true}
