# error[path-conflict] at line 8: /lib is /usr/lib
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /lib/app.conf: {content: a}
      /usr/lib/app.conf: {content: b}
