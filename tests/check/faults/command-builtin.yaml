# warning[command-shell-syntax] at line 6: only a shell can change its folder
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    run: {build: {command: [cd, /srv]}}
