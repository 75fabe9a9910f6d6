# ok: the bundle brings the first value, and a service only renews it
apiVersion: swc/v1
name: demo
facts:
  id: {file: /etc/id}
nodes:
  host-1:
    files: {/etc/id: {content: first}, /etc/a: {content: '${{ facts.id }}'}}
    services: {agent: {command: [/bin/sh, -c, "echo next >/etc/id; exec sleep 9"]}}
