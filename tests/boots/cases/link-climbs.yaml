# boots: a relative link that climbs past the root
# holds: test -d /etc/app/
apiVersion: swc/v1
name: t
nodes:
  node:
    directories: {/opt/app: {}}
    links: {/etc/app: ../../opt/app}
