# warning[script-no-interpreter] at line 7: the kernel cannot run it
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /opt/bin/a: {content: echo, mode: '0755'}
# fix: ["content: echo", "content: \"#!/bin/sh\\necho\\n\""]
