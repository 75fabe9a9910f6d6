# warning[unit-account-unknown] at line 6: on Debian this user has no group of its name
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services: {a: {command: [sleep, "9"], directives: {Service: {Group: sshd}}}}
