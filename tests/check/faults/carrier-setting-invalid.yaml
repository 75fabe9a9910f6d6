# error[carrier-setting-invalid] at line 6: cloud-init has no such key; suggest runcmd
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    cloudInit: {run_cmd: [ls]}
# fix: ["run_cmd", "runcmd"]
