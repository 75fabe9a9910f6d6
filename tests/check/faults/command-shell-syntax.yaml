# warning[command-shell-syntax] at line 7: no shell reads the command
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    run:
      a: {command: [echo, x, '>', /etc/x]}
# fix: ["[echo, x, '>', /etc/x]", "[sh, -c, 'echo x >/etc/x']"]
