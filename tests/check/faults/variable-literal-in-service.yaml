# warning[variable-literal] at line 6: systemd expands no variable here
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services: {a: {command: [sleep, "9"], environment: {CACHE: $HOME/cache}}}
