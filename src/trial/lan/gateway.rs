//! The router between the nodes' subnets, which also gives them every service of the network.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread;

use ipnet::Ipv4Net;
use smoltcp::wire::{
    ArpPacket, ArpRepr, DHCP_SERVER_PORT, EthernetAddress, EthernetFrame, EthernetProtocol, IpProtocol,
};

use super::addresses::{AddressPlan, Card, Wiring};
use super::dns::{self, Names};
use super::packets::{self, GATEWAY_MAC, Packet};
use super::web::Site;
use super::{Event, dhcp, tcp};

/// The subnet of QEMU's own NAT. Its addresses lead to this machine's loopback, so nodes may not use them.
pub const UPLINK_SUBNET: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 0), 24);
/// Clouds' metadata services that are not on link-local addresses: Azure's and Alibaba's.
const METADATA: [Ipv4Addr; 2] = [Ipv4Addr::new(168, 63, 129, 16), Ipv4Addr::new(100, 100, 100, 200)];

pub struct Gateway {
    own: BTreeSet<IpAddr>,
    reserved: BTreeSet<IpAddr>,
    /// Each with its node's host name.
    cards: Vec<(Card, String)>,
    neighbours: HashMap<IpAddr, EthernetAddress>,
    names: Arc<Names>,
    site: Arc<Site>,
    ports: BTreeSet<u16>,
    stack: tcp::Stack,
    /// For answers that take their time.
    events: SyncSender<Event>,
    pub to_nodes: Vec<Vec<u8>>,
    pub to_uplink: Vec<Vec<u8>>,
}

impl Gateway {
    pub fn new(
        plan: &AddressPlan,
        wirings: &[&Wiring],
        names: Arc<Names>,
        site: Arc<Site>,
        events: SyncSender<Event>,
    ) -> Self {
        let mut cards = Vec::new();
        let mut neighbours = HashMap::new();
        for wiring in wirings {
            for card in &wiring.cards {
                neighbours.extend(card.addresses.iter().map(|address| (*address, EthernetAddress(card.mac.0))));
                cards.push((card.clone(), wiring.host_name.clone()));
            }
        }
        Self {
            own: plan.own.clone(),
            reserved: plan.reserved.clone(),
            cards,
            neighbours,
            names,
            ports: site.ports(),
            site,
            stack: tcp::Stack::new(),
            events,
            to_nodes: Vec::new(),
            to_uplink: Vec::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.stack.is_idle()
    }

    /// Takes a frame that a node sent to the gateway or to everyone.
    pub fn hear_node(&mut self, frame: &EthernetFrame<&[u8]>) {
        match frame.ethertype() {
            EthernetProtocol::Arp => self.hear_arp(frame),
            EthernetProtocol::Ipv4 | EthernetProtocol::Ipv6 => {
                if let Some(packet) = Packet::parse(frame.payload()) {
                    self.hear_ip(frame, &packet);
                }
            }
            _ => {}
        }
    }

    /// To the uplink, the gateway's card has every node's address.
    pub fn hear_uplink(&mut self, frame: &EthernetFrame<&[u8]>) {
        match frame.ethertype() {
            EthernetProtocol::Arp => self.to_uplink.extend(arp(frame).as_ref().and_then(packets::arp_reply)),
            EthernetProtocol::Ipv4 => self.deliver(frame.payload()),
            _ => {}
        }
    }

    pub fn advance(&mut self) {
        for packet in self.stack.advance() {
            self.deliver(&packet);
        }
    }

    /// Sends an IP packet to the node that has its destination.
    pub fn deliver(&mut self, packet: &[u8]) {
        if let Some(mac) = Packet::parse(packet).and_then(|packet| self.neighbours.get(&packet.destination)) {
            self.to_nodes.push(packets::ip_frame(*mac, packet));
        }
    }

    fn hear_arp(&mut self, frame: &EthernetFrame<&[u8]>) {
        let Some(message @ ArpRepr::EthernetIpv4 { source_protocol_addr, target_protocol_addr, .. }) = arp(frame)
        else {
            return;
        };
        // A probe asks whether an address is free, and to answer it would say no.
        if source_protocol_addr.is_unspecified() {
            return;
        }
        self.neighbours.insert(source_protocol_addr.into(), frame.src_addr());
        let target = target_protocol_addr.into();
        if self.own.contains(&target) || self.may_leave_for(target) {
            self.to_nodes.extend(packets::arp_reply(&message));
        }
    }

    fn hear_ip(&mut self, frame: &EthernetFrame<&[u8]>, packet: &Packet<'_>) {
        let sender = frame.src_addr();
        let udp = packet.udp();
        if let Some(udp) = udp.as_ref().filter(|udp| udp.dst_port() == DHCP_SERVER_PORT) {
            let known = self.cards.iter().find(|(card, _)| card.mac.0 == sender.0);
            let reply = known.and_then(|(card, host_name)| dhcp::answer(udp.payload(), card, host_name));
            return self.to_nodes.extend(reply.map(|reply| packets::ip_frame(sender, &reply)));
        }
        if let Some(target) = packet.solicited() {
            if self.own.contains(&target) && !packet.source.is_unspecified() {
                let advert = packets::neighbour_advert(target, packet.source);
                self.to_nodes.extend(advert.map(|advert| packets::ip_frame(sender, &advert)));
            }
            return;
        }
        if frame.dst_addr() != GATEWAY_MAC {
            return;
        }
        self.neighbours.insert(packet.source, sender);
        match udp {
            // A node may have a name server that no `interfaces` names, and must find `baseUrl` all the same.
            Some(udp) if udp.dst_port() == dns::PORT && !self.is_clusters(packet.destination) => {
                self.own.insert(packet.destination);
                self.look_up(packet, udp.src_port(), udp.payload().to_vec());
            }
            _ => self.route(packet),
        }
    }

    fn route(&mut self, packet: &Packet<'_>) {
        let is_own = self.own.contains(&packet.destination);
        let is_icmp = matches!(packet.protocol, IpProtocol::Icmp | IpProtocol::Icmpv6);
        if let Some(tcp) = packet.tcp().filter(|tcp| is_own && self.ports.contains(&tcp.dst_port())) {
            let port = tcp.dst_port();
            if tcp.syn()
                && let Some(stream) = self.stack.accept(SocketAddr::new(packet.source, tcp.src_port()), port)
            {
                let site = self.site.clone();
                thread::spawn(move || site.serve(stream, port));
            }
            self.stack.receive(packet.whole);
        } else if is_own && is_icmp {
            self.stack.receive(packet.whole);
        } else if self.neighbours.contains_key(&packet.destination) {
            self.deliver(packet.whole);
        } else if self.may_leave_for(packet.destination) {
            self.to_uplink.push(packets::ip_frame(EthernetAddress::BROADCAST, packet.whole));
        } else if let Some(refusal) = packets::unreachable(packet) {
            self.deliver(&refusal);
        }
    }

    fn look_up(&self, packet: &Packet<'_>, client_port: u16, query: Vec<u8>) {
        let server = SocketAddr::new(packet.destination, dns::PORT);
        let client = SocketAddr::new(packet.source, client_port);
        let names = self.names.clone();
        let events = self.events.clone();
        thread::spawn(move || {
            if let Some(answer) = names.answer(&query, server.ip()) {
                events.send(Event::Answer(packets::udp(server, client, &answer))).ok();
            }
        });
    }

    /// Even online, nodes reach neither the real cluster nor this machine's loopback or metadata service.
    pub fn may_leave_for(&self, destination: IpAddr) -> bool {
        let IpAddr::V4(address) = destination else { return false };
        let is_local = address.is_link_local()
            || address.is_loopback()
            || address.is_unspecified()
            || address.is_broadcast()
            || address.is_multicast()
            || UPLINK_SUBNET.contains(&address)
            || METADATA.contains(&address);
        self.names.is_online && !is_local && !self.is_clusters(destination)
    }

    fn is_clusters(&self, address: IpAddr) -> bool {
        self.reserved.contains(&address) || self.neighbours.contains_key(&address)
    }
}

fn arp(frame: &EthernetFrame<&[u8]>) -> Option<ArpRepr> {
    ArpRepr::parse(&ArpPacket::new_checked(frame.payload()).ok()?).ok()
}
