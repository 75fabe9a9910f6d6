# boots: the image's user keeps a home that the carrier writes to first
# carriers: cloud-init
# holds: test -e /var/lib/seen; test "$(stat -c %U ~debian ~debian/.config ~debian/.config/app ~debian/.profile | sort -u)" = debian
apiVersion: swc/v1
name: t
nodes:
  node:
    files: {/home/debian/.config/app/settings: {content: a}}
    cloudInit: {users: [default], runcmd: [[cp, /home/debian/.config/app/settings, /var/lib/seen]]}
