# .network and .netdev files, for systemd 249 to 258. Only the usual sections have their keys listed.
shape:
  Match:
    ? Architecture BSSID Credential Driver Firmware Host KernelCommandLine KernelVersion Kind MACAddress Name Path
      PermanentMACAddress Property SSID Type Version Virtualization WLANInterfaceType
    : any
  Link:
    AllMulticast ARP Multicast Promiscuous Unmanaged: flag
    ActivationPolicy Group MACAddress MTUBytes RequiredFamilyForOnline RequiredForOnline: any
  Network:
    Address: range
    DHCP: yes|no|ipv4|ipv6|true|false|on|off|1|0|both|none|v4|v6
    ConfigureWithoutCarrier DHCPServer IPv6AcceptRA: flag
    ? ActiveSlave BatmanAdvanced BindCarrier Bond Bridge DefaultRouteOnDevice Description DHCPPrefixDelegation
      DHCPv6PrefixDelegation DNS DNSDefaultRoute DNSOverTLS DNSSEC DNSSECNegativeTrustAnchors Domains EmitLLDP Gateway
      IgnoreCarrierLoss IPForward IPMasquerade IPoIB IPv4AcceptLocal IPv4DuplicateAddressDetectionTimeoutSec
      IPv4ForceIgmpVersion IPv4Forwarding IPv4LL IPv4LLRoute IPv4LLStartAddress IPv4ProxyARP IPv4ProxyARPPrivateVLAN
      IPv4ReversePathFilter IPv4RouteLocalnet IPv6AcceptRouterAdvertisements IPv6DuplicateAddressDetection
      IPv6Forwarding IPv6HopLimit IPv6LinkLocalAddressGenerationMode IPv6MTUBytes IPv6PrefixDelegation
      IPv6PrivacyExtensions IPv6ProxyNDP IPv6ProxyNDPAddress IPv6RetransmissionTimeSec IPv6SendRA
      IPv6StableSecretAddress IPv6Token IPVLAN IPVTAP KeepConfiguration KeepMaster L2TP LinkLocalAddressing LLDP LLMNR
      MACsec MACVLAN MACVTAP MPLSRouting MulticastDNS MulticastIGMPVersion NTP PrimarySlave ProxyARP Tunnel UseDomains
      VLAN VRF VXLAN Xfrm
    : any
  Address:
    Address Peer: range
    ? AddPrefixRoute AutoJoin Broadcast DuplicateAddressDetection HomeAddress Label ManageTemporaryAddress NetLabel
      NFTSet PreferredLifetime PrefixRoute RouteMetric Scope
    : any
  Route:
    Destination Source: range
    Metric: number
    GatewayOnLink GatewayOnlink: flag
    ? FastOpenNoCookie Gateway HopLimit InitialAdvertisedReceiveWindow InitialCongestionWindow IPv6Preference MTUBytes
      MultiPathRoute NextHop PreferredSource Protocol QuickAck Scope Table TCPAdvertisedMaximumSegmentSize
      TCPCongestionControlAlgorithm TCPRetransmissionTimeoutSec TTLPropagate Type
    : any
  NetDev: {Description Kind MACAddress MTUBytes Name: any}
  ? BandMultiQueueing BareUDP BatmanAdvanced BFIFO Bond Bridge BridgeFDB BridgeMDB BridgeVLAN CAKE CAN ClassfulMultiQueueing
    ControlledDelay DeficitRoundRobinScheduler DeficitRoundRobinSchedulerClass DHCP DHCPPrefixDelegation DHCPServer
    DHCPServerStaticLease DHCPv4 DHCPv6 DHCPv6PrefixDelegation EnhancedTransmissionSelection FairQueueing
    FairQueueingControlledDelay FlowQueuePIE FooOverUDP GenericRandomEarlyDetection GENEVE HeavyHitterFilter
    HierarchyTokenBucket HierarchyTokenBucketClass HSR IPoIB IPv6AcceptRA IPv6AddressLabel IPv6PREF64Prefix IPv6Prefix
    IPv6PrefixDelegation IPv6RoutePrefix IPv6SendRA IPVLAN IPVTAP L2TP L2TPSession LLDP MACsec MACsecReceiveAssociation
    MACsecReceiveChannel MACsecTransmitAssociation MACVLAN MACVTAP Neighbor NetworkEmulator NextHop Peer PFIFO PFIFOFast
    PFIFOHeadDrop PIE QDisc QuickFairQueueing QuickFairQueueingClass RoutingPolicyRule SR-IOV StochasticFairBlue
    StochasticFairnessQueueing Tap TokenBucketFilter TrafficControlQueueingDiscipline TrivialLinkEqualizer Tun Tunnel
    VLAN VRF VXCAN VXLAN WireGuard WireGuardPeer WLAN Xfrm
  : any
