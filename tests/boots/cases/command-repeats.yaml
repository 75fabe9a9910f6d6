# boots: an update repeats a changed command only where it says `repeat: on-change`
# holds: swc-boot apply --update /root/next.tar.gz && swc-boot status --wait && test "$(cat /var/lib/again /var/lib/once | xargs)" = "1 2 1"
apiVersion: swc/v1
name: demo
nodes:
  node:
    files: {/etc/number: {content: "1\n"}}
    run:
      again: {command: [sh, -c, "cat /etc/number >>/var/lib/again"], repeat: on-change}
      once: {command: [sh, -c, "cat /etc/number >>/var/lib/once"]}
