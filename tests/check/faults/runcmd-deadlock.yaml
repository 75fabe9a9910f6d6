# error[cloud-init-deadlock] at line 16: runcmd runs inside cloud-final.service and waits for a unit that waits for it, so the first boot never ends
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      late.service:
        content: |
          [Unit]
          After=cloud-final.service
          [Service]
          Type=oneshot
          ExecStart=/usr/bin/touch /var/lib/late
    cloudInit:
      runcmd:
        - systemctl start late.service
# fix: ["systemctl start", "systemctl start --no-block"]
