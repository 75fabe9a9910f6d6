# error[environment-value] at line 7: PAM cuts the line at #
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    environment:
      A: 'x # y'
# fix: ["environment:\n      A: 'x # y'", "services:\n      app: {command: [sleep, infinity], environment: {A: 'x # y'}}"]
