# error[carrier-collision] at line 6: the bundle sets the host name
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    cloudInit: {hostname: other}
# fix: ["\n    cloudInit: {hostname: other}", ""]
# fix: ["host-1:", "other: {}"]
