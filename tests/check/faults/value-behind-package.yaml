# warning[boot-value-too-early] at line 5: the proxy is found by a program that must be installed through it
apiVersion: swc/v1
name: demo
facts:
  proxy: {command: [jq, -r, .proxy, /etc/site.json]}
nodes:
  host-1:
    packages: {jq: true}
    proxy: {http: 'http://${{ facts.proxy }}:3128'}
