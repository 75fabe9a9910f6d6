# boots: the manifest's file lies over the package's, though it is no conffile, and gives way once it is dropped
# holds: grep -qx 'manifest page' /usr/share/webd/index.html; grep -qx 'manifest page' /var/lib/seen; swc-boot apply /root/next.tar.gz --update; swc-boot verify; test -s /usr/share/webd/index.html; test $(grep -c manifest /usr/share/webd/index.html) = 0
apiVersion: swc/v1
name: t
nodes:
  node:
    repositories: {v: {url: "http://192.0.2.1:8080/apt", keySource: key.asc}}
    packages: {webd: true}
    files: {/usr/share/webd/index.html: {content: "manifest page\n"}}
    run: {look: {command: [cp, /usr/share/webd/index.html, /var/lib/seen]}}
