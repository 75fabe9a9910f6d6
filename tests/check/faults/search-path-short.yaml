# warning[search-path-short] at line 6: logins lose every other program
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    environment: {PATH: /opt/app/bin}
# fix: ["/opt/app/bin", "'/opt/app/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin'"]
