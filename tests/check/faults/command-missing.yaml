# warning[command-missing] at line 7: nothing brings this program
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    run:
      a: {command: /opt/setup}
# fix: ["run:", "provided: {programs: [/opt/setup]}\n    run:"]
