# warning[variable-literal] at line 6: nothing expands it; suggest /usr/bin
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    environment: {PATH: "${PATH}:/opt/go/bin"}
# fix: ["${PATH}:", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:"]
