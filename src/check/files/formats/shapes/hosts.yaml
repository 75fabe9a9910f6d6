# containerd's hosts.toml.
host: &host
  capabilities: [pull|resolve|push|referrers]
  skip_verify override_path: flag
  dial_timeout: text
  ca client header: any
shape:
  <<: *host
  server: text
  host: {"*": *host}
