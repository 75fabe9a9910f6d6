# error[command-not-executable] at line 7 or 9: the file has mode 0644
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /opt/a: {content: x}
    run:
      a: {command: /opt/a}
# fix: ["{content: x}", "{content: \"#!/bin/sh\\n\", mode: \"0755\"}"]
