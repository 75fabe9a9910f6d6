# warning[boot-value-too-early] at line 8 or 9: the fact asks a service that starts after the file is written
apiVersion: swc/v1
name: demo
facts:
  leader: {command: [curl, -sf, "http://127.0.0.1:8500/leader"]}
nodes:
  host-1:
    files: {/etc/a: {content: '${{ facts.leader }}'}}
    services: {agent: {command: [/usr/bin/python3, -m, http.server, "8500"]}}
