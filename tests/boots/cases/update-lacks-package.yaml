# boots: an update whose package no repository has changes nothing
# holds: swc-boot apply /root/next.tar.gz --update --patience 0 && exit 1; grep -qx one /etc/app.conf; swc-boot verify; swc-boot status
apiVersion: swc/v1
name: t
nodes:
  node:
    repositories: {v: {url: "http://192.0.2.1:8080/apt", keySource: key.asc}}
    packages: {webd: true}
    files: {/etc/app.conf: {content: "one\n"}}
