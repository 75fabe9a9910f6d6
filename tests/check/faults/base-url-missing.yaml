# error[base-url-missing] at line 5: there is nowhere to download it from
apiVersion: swc/v1
name: demo
delivery:
  executor: download
nodes:
  a: {}
# fix: ["executor: download", "executor: download\n  baseUrl: https://example.org/files"]
