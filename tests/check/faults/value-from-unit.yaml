# error[boot-value-unreachable] at line 9 or 10: a unit writes the secret that is awaited before units start
apiVersion: swc/v1
name: demo
secrets:
  key: {file: /run/agent/key}
nodes:
  host-1:
    services:
      agent: {command: [/bin/sh, -c, "echo k >/run/agent/key; exec sleep 999"]}
      app: {command: [/bin/sleep, "999"], environment: {KEY: '${{ secrets.key }}'}}
# fix: ["services:\n      agent: {command: [/bin/sh, -c, \"echo k >/run/agent/key; exec sleep 999\"]}", "run:\n      key: {command: [/bin/sh, -c, \"mkdir -p /run/agent; echo k >/run/agent/key\"], stage: early}\n    services:"]
