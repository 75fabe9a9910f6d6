# boots: an account of sysusers.d can own a file
# holds: test "$(stat -c %U:%G /etc/app.conf)" = app:readers
apiVersion: swc/v1
name: t
nodes:
  node:
    files:
      /etc/sysusers.d/app.conf: {content: "u app -\ng readers -\n"}
      /etc/app.conf: {content: a, owner: app, group: readers}
