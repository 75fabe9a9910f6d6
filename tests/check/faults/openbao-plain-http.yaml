# warning[openbao-plain-http] at line 5: anyone on the way reads the JWT
apiVersion: swc/v1
name: demo
openbao:
  address: http://bao.example.org
  login: {file: /run/jwt, role: node}
nodes:
  a: {}
# fix: ["http://", "https://"]
