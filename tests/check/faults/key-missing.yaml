# error[key-missing] at line 7: a service needs a command
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services:
      app: {user: daemon}
# fix: ["{user:", "{command: [sleep, infinity], user:"]
