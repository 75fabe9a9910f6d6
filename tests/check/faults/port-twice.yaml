# warning[port-twice] at line 9: a bare port covers every address
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services: {a: {command: [sleep, "9"]}, b: {command: [sleep, "9"]}}
    units:
      a.socket: {content: "[Socket]\nListenStream=9000\n[Install]\nWantedBy=sockets.target\n"}
      b.socket: {content: "[Socket]\nListenStream=127.0.0.1:9000\n[Install]\nWantedBy=sockets.target\n"}
# fix: ["127.0.0.1:9000", "127.0.0.1:9001"]
