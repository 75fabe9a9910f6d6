# boots: variables from a boot-time value, a unit's text, a drop-in and an environment file all lie over the proxy
# holds: swc-boot status --healthy --wait; has() { grep -qzxF "$2" /proc/$(systemctl show -P MainPID $1)/environ; }; has late NO_PROXY=late; has late no_proxy=late; has raw http_proxy=; has opted-out http_proxy=own; has w@a https_proxy=a; has filed HTTP_PROXY=filed; has plain http_proxy=http://192.0.2.1:3128; has raw https_proxy=http://192.0.2.1:3128; has filed https_proxy=http://192.0.2.1:3128
apiVersion: swc/v1
name: t
facts: {word: {command: [echo, late]}}
nodes:
  node:
    proxy: {http: "http://192.0.2.1:3128"}
    files: {/etc/default/filed: {content: "HTTP_PROXY=filed\n"}}
    services:
      plain: {command: [/bin/sleep, "999"]}
      late: {command: [/bin/sleep, "999"], environment: {NO_PROXY: "${{ facts.word }}"}}
      filed: {command: [/bin/sleep, "999"], directives: {Service: {EnvironmentFile: /etc/default/filed}}}
      opted-out: {command: [/bin/sleep, "999"]}
    units:
      opted-out.service: {dropIns: {10-swc-proxy.conf: "[Service]\nEnvironment=http_proxy=own\n"}}
      raw.service: {content: "[Service]\nEnvironment=A=b \"http_proxy=\"\nExecStart=/bin/sleep 999\n[Install]\nWantedBy=multi-user.target\n"}
      w@.service:
        content: "[Service]\nExecStart=/bin/sleep 999\n[Install]\nWantedBy=multi-user.target\nDefaultInstance=a\n"
        dropIns: {00-own.conf: "[Service]\nEnvironment=https_proxy=%i\n"}
