# What NetworkManager refuses in a profile. It has too many keys to list.
shape:
  ipv4: {method: auto|manual|disabled|link-local|shared, gateway: address, "*": any}
  ipv6: {method: auto|manual|disabled|link-local|shared|dhcp|ignore, gateway: address, "*": any}
  "*": any
