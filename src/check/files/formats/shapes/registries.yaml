# k3s's registries.yaml.
login: &login {username password auth identity_token: text}
shape:
  mirrors: {"*": {endpoint: [text], rewrite: {"*": text}}}
  configs: {"*": {auth: *login, tls: {ca_file cert_file key_file: text, insecure_skip_verify: flag}}}
  auths: {"*": *login}
