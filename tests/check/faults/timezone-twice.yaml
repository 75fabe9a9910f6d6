# warning[setting-lost] at line 7: cloud-init would set another zone
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    timezone: Europe/Berlin
    cloudInit: {timezone: UTC}
# fix: ["    cloudInit: {timezone: UTC}\n", ""]
