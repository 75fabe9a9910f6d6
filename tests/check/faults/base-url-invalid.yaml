# error[base-url-invalid] at line 5: paths are added to this URL
apiVersion: swc/v1
name: demo
delivery:
  baseUrl: https://example.org/files?a=b
nodes:
  a: {}
# fix: ["?a=b", ""]
