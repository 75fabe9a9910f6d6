# boots: an update moves a socket that accepts its connections itself
# holds: systemctl is-active e.socket; swc-boot apply /root/next.tar.gz --update; test -S /run/e2.sock; swc-boot status --healthy --wait
apiVersion: swc/v1
name: t
nodes: {node: {units: {e.socket: {content: "[Socket]\nListenStream=/run/e.sock\nAccept=yes\n[Install]\nWantedBy=sockets.target\n"}, e@.service: {content: "[Service]\nExecStart=cat\nStandardInput=socket\n"}}}}
