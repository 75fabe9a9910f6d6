# error[script-crlf] at line 7: there is no /bin/sh with a carriage return
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /opt/a: {content: "#!/bin/sh\r\n"}
# fix: ["sh\\r", "sh"]
