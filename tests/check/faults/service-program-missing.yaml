# warning[unit-program-missing] at line 8: nothing writes, downloads or provides this program
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services:
      a:
        command: [/opt/app/run]
