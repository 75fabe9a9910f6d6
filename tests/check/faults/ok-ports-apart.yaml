# ok: one port on two addresses, and for two protocols
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    services: {a: {command: [sleep, "9"]}, b: {command: [sleep, "9"]}}
    units:
      a.socket: {content: "[Socket]\nListenStream=127.0.0.2:9000\nListenDatagram=9000\n[Install]\nWantedBy=sockets.target\n"}
      b.socket: {content: "[Socket]\nListenStream=127.0.0.1:9000\n[Install]\nWantedBy=sockets.target\n"}
