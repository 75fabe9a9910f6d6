# boots: an instance of a timer starts, and its service does not
# holds: systemctl is-active b@x.timer; test ! -e /run/ran-x
apiVersion: swc/v1
name: t
nodes: {node: {units: {b@.timer: {content: "[Timer]\nOnActiveSec=12h\n[Install]\nWantedBy=timers.target\n"}, b@x.timer: {enabled: true}, b@.service: {content: "[Service]\nType=oneshot\nExecStart=touch /run/ran-%i\n"}}}}
