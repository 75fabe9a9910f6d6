# error[archive-format] at line 7: only tar.gz is unpacked
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    downloads:
      /opt/a:
        url: https://example.org/a.zip
        sha256: ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb
        unpack: true
# fix: ["a.zip", "a.tar.gz"]
