# warning[search-path-short] at line 6: logins lose every other program
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    environment: {PATH: /opt/app/bin}
