# error[limit-exceeded] at line 7: no expression may make a text this long
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/a: {content: "${{ 'a' * 99999999 }}"}
# fix: ["99999999", "99"]
