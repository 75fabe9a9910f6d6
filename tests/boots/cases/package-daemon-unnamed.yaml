# boots: a package's daemon follows its settings, at first boot and after an update, with no entry under `units`
# holds: loads() { timeout 20 sh -c "until grep -qx auth=$1 /run/webd.loaded; do sleep 0.1; done"; }; loads strong; swc-boot apply /root/next.tar.gz --update; loads stronger
apiVersion: swc/v1
name: t
facts: {auth: {command: [echo, strong]}}
nodes:
  node:
    repositories: {v: {url: "http://192.0.2.1:8080/apt", keySource: key.asc}}
    packages: {webd: true}
    files: {/etc/webd/webd.conf: {content: "auth=${{ facts.auth }}\n"}}
