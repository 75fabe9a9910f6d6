# warning[path-alias] at line 7: the link would replace its own target
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    links: {/sbin/app: /usr/sbin/app}
    files: {/usr/sbin/app: {content: "#!/bin/sh\n", mode: "0755"}}
# fix: ["\n    links: {/sbin/app: /usr/sbin/app}", ""]
