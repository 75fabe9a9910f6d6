# error[api-version] at line 2: no such version
apiVersion: swc/v2
name: demo
nodes:
  a: {}
# fix: ["swc/v2", "swc/v1"]
