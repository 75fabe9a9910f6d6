# warning[cloud-config-module] at line 7: the ntp module has `servers`, not `server`
apiVersion: swc/v1
name: t
nodes:
  h:
    cloudInit:
      ntp: {server: [192.0.2.1]}
# fix: ["{server:", "{servers:"]
