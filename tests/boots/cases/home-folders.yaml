# boots: folders inside a home are its user's, unless the manifest names an owner
# holds: cd /srv/ada; test "$(stat -c %U .config .config/app .cache .cache/app bin .ssh | sort -u)" = ada; test "$(stat -c %U%a .ssh shared | xargs)" = "ada700 root755"
apiVersion: swc/v1
name: t
nodes:
  node:
    users: {ada: {home: /srv/ada}}
    files:
      /srv/ada/.config/app/settings: {content: a}
      /srv/ada/.ssh/config: {content: "", owner: ada}
      /srv/ada/shared/note: {content: a}
    directories: {/srv/ada/.cache/app: {}, /srv/ada/shared: {owner: root}}
    links: {/srv/ada/bin/list: /usr/bin/ls}
