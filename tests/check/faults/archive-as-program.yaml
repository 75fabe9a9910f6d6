# warning[archive-as-program] at line 7: an archive cannot be run
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    downloads:
      /opt/bin/a: {url: https://example.org/a.tgz, sha256: ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb}
# fix: ["/opt/bin/a: {", "/opt/a: {unpack: true, "]
