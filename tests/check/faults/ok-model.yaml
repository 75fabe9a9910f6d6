# ok: what the image and the manifest bring, under any of its names
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users:
      app: {system: true, groups: [adm]}
      admin: {uid: 1000, shell: /opt/fish/bin/fish}
    cloudInit: {users: [{name: guest, uid: 2000}]}
    downloads: {/opt/fish: {url: "https://example.org/fish.tgz", sha256: a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1, unpack: true}}
    directories: {/etc/app: {mode: "0750", group: adm}}
    files: {/etc/app/a: {content: a, owner: guest, group: app, mode: "0640"}}
    services: {a: {command: [cat, /etc/app/a], user: app}}
    sysctls:
      net/ipv4/conf/eth0.10/rp_filter: 2
      net.ipv4.conf.*.forwarding: true
      net.ipv4.vs.conntrack: 1
      net.ipv4.tcp_rmem: 4096 87380 6291456
      net.ipv4.tcp_congestion_control: bbr
