# daemon.json, for Docker 20.10 to 29.
shape:
  ? allow-direct-routing cri-containerd debug experimental icc init ip-forward ip-forward-no-drop ip-masq ip6tables
    iptables ipv6 live-restore no-new-privileges raw-logs restart rootless selinux-enabled tls tlsverify userland-proxy
    disable-legacy-registry
  : flag
  ? cpu-rt-period cpu-rt-runtime default-stop-timeout max-concurrent-downloads max-concurrent-uploads
    max-download-attempts mtu network-control-plane-mtu network-diagnostic-port oom-score-adjust shutdown-timeout
    swarm-raft-election-tick swarm-raft-heartbeat-tick
  : number
  ? api-cors-header bip bip6 bridge bridge-accept-fwmark cgroup-parent cluster-advertise cluster-store containerd
    containerd-namespace containerd-plugin-namespace containerd-plugins-namespace data-root default-cgroupns-mode
    default-gateway default-gateway-v6 default-init default-ipc-mode default-runtime deprecated-key-path exec-root
    firewall-backend fixed-cidr fixed-cidr-v6 graph group host-gateway-ip http-proxy https-proxy init-path ip log-driver
    log-format metrics-addr min-api-version no-proxy pidfile resolv-conf seccomp-profile storage-driver
    swarm-default-advertise-addr tlscacert tlscert tlskey userland-proxy-path userns-remap
  : text
  ? allow-nondistributable-artifacts authorization-plugins cdi-spec-dirs dns-opts dns-search exec-opts
    host-gateway-ips hosts insecure-registries labels node-generic-resources registry-mirrors storage-opts
  : [text]
  dns: [address]
  log-level: text
  default-address-pools: [{"base Base": subnet, "size Size": number}]
  log-opts cluster-store-opts: {"*": text}
  features: {"*": flag}
  proxies: {http-proxy https-proxy no-proxy: text}
  builder default-network-opts default-ulimits nri-opts runtimes: {"*": any}
  default-shm-size: any
