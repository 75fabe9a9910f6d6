# boots: the manifest's file lies over the archive's, leaves the archive's folders their owner, and gives way once it is dropped
# holds: grep -qx from=manifest /opt/app/conf/app.conf; test "$(stat -c %U /opt/app /opt/app/conf /opt | xargs)" = "app app root"; swc-boot apply /root/next.tar.gz --update; test -s /opt/app/conf/app.conf; test $(grep -c manifest /opt/app/conf/app.conf) = 0; swc-boot verify
apiVersion: swc/v1
name: t
nodes:
  node:
    users: {app: {system: true}}
    downloads: {/opt/app: {url: "http://192.0.2.1:8080/app.tar.gz", sha256: 2f9a49475a2bbe0ccd102b25d44e3982b53e10f21225ed591bfc49517e8edd48, unpack: {strip: 1}, owner: app}}
    files: {/opt/app/conf/app.conf: {content: "from=manifest\n"}}
