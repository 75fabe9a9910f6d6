# warning[path-shared] at line 6: the executor's journal lies there
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    links: {/var/lib/swc/journal: /srv/journal}
# fix: ["/var/lib/swc/journal", "/var/lib/app/journal"]
