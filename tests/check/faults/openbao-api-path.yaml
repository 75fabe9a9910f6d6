# warning[openbao-api-path] at line 5: the address has no /v1
apiVersion: swc/v1
name: demo
openbao:
  address: https://bao.example.org/v1
  login: {file: /run/jwt, role: node}
nodes:
  a: {}
# fix: ["org/v1", "org"]
