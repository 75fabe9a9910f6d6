# warning[path-taken] at line 6: the image has a file on the way
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files: {/etc/hosts.allow: {content: a}, /etc/profile/app.sh: {content: a}}
