# warning[boot-value-too-early] at line 8 or 9: the fact is read from the folder of a service that starts later
apiVersion: swc/v1
name: demo
facts:
  id: {command: [cat, /var/lib/agent/id]}
nodes:
  host-1:
    files: {/etc/a: {content: '${{ facts.id }}'}}
    services: {agent: {command: [/bin/sleep, "9"], directives: {Service: {StateDirectory: agent}}}}
