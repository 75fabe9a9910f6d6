# error[boot-value-cycle] at line 5: the fact waits for itself
apiVersion: swc/v1
name: demo
facts:
  a: {command: [echo, '${{ facts.a }}']}
nodes:
  host-1:
    files:
      /etc/a: {content: '${{ facts.a }}'}
# fix: ["[echo, '${{ facts.a }}']", "[uname, -r]"]
