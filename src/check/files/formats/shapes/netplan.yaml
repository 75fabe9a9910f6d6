# netplan 0.106 to 1.2.
overrides: &overrides
  hostname use-domains: text
  route-metric: number
  send-hostname use-dns use-hostname use-mtu use-ntp use-routes: flag
link: &link
  accept-ra critical dhcp4 dhcp6 hairpin ignore-carrier ipv6-privacy neigh-suppress optional port-mac-learning: flag
  ipv6-mtu mtu: number
  dhcp-identifier ipv6-address-generation ipv6-address-token macaddress: text
  activation-mode: manual|off
  renderer: &renderer networkd|NetworkManager|sriov
  addresses: [{or: [subnet, {"*": {lifetime label: text, "*": any}}]}]
  gateway4 gateway6: address
  link-local optional-addresses: [text]
  nameservers: {search: [text], addresses: [address]}
  dhcp4-overrides dhcp6-overrides: *overrides
  ra-overrides networkmanager openvswitch: {"*": any}
  routes:
    - from scope to type: text
      via: address
      on-link: flag
      table metric mtu congestion-window advertised-receive-window advertised-mss: number
  routing-policy: [{from to: range, type-of-service mark priority table: number}]
card: &card
  <<: *link
  match: {driver: any, macaddress name: text}
  set-name: text
  wakeonwlan: [text]
  ? wakeonlan emit-lldp receive-checksum-offload transmit-checksum-offload tcp-segmentation-offload
    tcp6-segmentation-offload generic-segmentation-offload generic-receive-offload large-receive-offload
  : flag
ethernet: &ethernet
  <<: *card
  auth: {"*": any}
  link embedded-switch-mode infiniband-mode: text
  virtual-function-count: number
  delay-virtual-functions-rebind: flag
bond: &bond
  <<: *link
  interfaces: [text]
  parameters:
    mode: balance-rr|active-backup|balance-xor|broadcast|802.3ad|balance-tlb|balance-alb|balance-tcp|balance-slb
    ? lacp-rate mii-monitor-interval transmit-hash-policy ad-select arp-interval arp-validate arp-all-targets up-delay
      down-delay fail-over-mac-policy primary-reselect-policy learn-packet-interval primary
    : text
    min-links gratuitous-arp gratuitious-arp packets-per-slave packets-per-member resend-igmp: number
    all-slaves-active all-members-active: flag
    arp-ip-targets: [address]
bridge: &bridge
  <<: *link
  interfaces: [text]
  parameters:
    ageing-time aging-time forward-delay hello-time max-age: text
    path-cost port-priority: {"*": number}
    priority: number
    stp: flag
shape:
  network:
    version: "2|"
    renderer: *renderer
    ethernets: {renderer: *renderer, "*": *ethernet}
    bonds: {renderer: *renderer, "*": *bond}
    bridges: {renderer: *renderer, "*": *bridge}
    vlans: {renderer: *renderer, "*": {<<: *link, id: number, link: text}}
    wifis: {renderer: *renderer, "*": {<<: *card, access-points auth: {"*": any}, regulatory-domain: text}}
    tunnels vrfs modems dummy-devices virtual-ethernets: {renderer: *renderer, "*": {<<: *link, "*": any}}
    nm-devices openvswitch: {"*": any}
