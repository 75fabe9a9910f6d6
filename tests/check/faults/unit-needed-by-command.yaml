# warning[unit-needed] at line 7: the link is a mask
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    run: {a: {command: [systemctl, restart, cron]}}
    links: {/etc/systemd/system/cron.service: /dev/null}
