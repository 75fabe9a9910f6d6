# warning[path-volatile] at line 7: the link leads into /run
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    links: {/etc/app: ../var/lock}
    files: {/etc/app/state: {content: a}}
