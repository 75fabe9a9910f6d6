//! The few packets that the gateway reads and writes.

use std::net::{IpAddr, SocketAddr};

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, EthernetAddress, EthernetFrame, EthernetProtocol, EthernetRepr,
    Icmpv4DstUnreachable, Icmpv4Packet, Icmpv4Repr, Icmpv6Packet, Icmpv6Repr, IpProtocol, IpRepr, Ipv4Packet, Ipv4Repr,
    Ipv6Packet, NdiscNeighborFlags, NdiscRepr, TcpPacket, UdpPacket, UdpRepr,
};

pub const GATEWAY_MAC: EthernetAddress = EthernetAddress([0x02, b's', b'w', b'c', 0, 0]);
/// Neighbour discovery accepts no other.
const HOP_LIMIT: u8 = 255;

/// An IP packet of either family.
pub struct Packet<'a> {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: IpProtocol,
    pub payload: &'a [u8],
    pub whole: &'a [u8],
}

impl<'a> Packet<'a> {
    pub fn parse(whole: &'a [u8]) -> Option<Self> {
        if whole.first()? >> 4 == 4 {
            let it = Ipv4Packet::new_checked(whole).ok()?;
            let (source, destination) = (it.src_addr().into(), it.dst_addr().into());
            Some(Self { source, destination, protocol: it.next_header(), payload: it.payload(), whole })
        } else {
            let it = Ipv6Packet::new_checked(whole).ok()?;
            let (source, destination) = (it.src_addr().into(), it.dst_addr().into());
            Some(Self { source, destination, protocol: it.next_header(), payload: it.payload(), whole })
        }
    }

    pub fn udp(&self) -> Option<UdpPacket<&'a [u8]>> {
        UdpPacket::new_checked(self.payload).ok().filter(|_| self.protocol == IpProtocol::Udp)
    }

    pub fn tcp(&self) -> Option<TcpPacket<&'a [u8]>> {
        TcpPacket::new_checked(self.payload).ok().filter(|_| self.protocol == IpProtocol::Tcp)
    }

    /// The address that it asks for, if it is a neighbour solicitation.
    pub fn solicited(&self) -> Option<IpAddr> {
        let icmp = Icmpv6Packet::new_checked(self.payload).ok().filter(|_| self.protocol == IpProtocol::Icmpv6)?;
        match NdiscRepr::parse(&icmp) {
            Ok(NdiscRepr::NeighborSolicit { target_addr, .. }) => Some(target_addr.into()),
            _ => None,
        }
    }
}

pub fn frame(to: EthernetAddress, ethertype: EthernetProtocol, payload: &[u8]) -> Vec<u8> {
    let header = EthernetRepr { src_addr: GATEWAY_MAC, dst_addr: to, ethertype };
    let mut bytes = vec![0; header.buffer_len()];
    header.emit(&mut EthernetFrame::new_unchecked(&mut bytes));
    bytes.extend(payload);
    bytes
}

pub fn ip_frame(to: EthernetAddress, packet: &[u8]) -> Vec<u8> {
    let is_ipv4 = packet.first().is_some_and(|first| first >> 4 == 4);
    frame(to, if is_ipv4 { EthernetProtocol::Ipv4 } else { EthernetProtocol::Ipv6 }, packet)
}

/// Both addresses are of one family.
fn ip(source: IpAddr, destination: IpAddr, protocol: IpProtocol, payload: &[u8]) -> Vec<u8> {
    let header = IpRepr::new(source.into(), destination.into(), protocol, payload.len(), HOP_LIMIT);
    let mut bytes = vec![0; header.header_len()];
    header.emit(&mut bytes[..], &ChecksumCapabilities::default());
    bytes.extend(payload);
    bytes
}

pub fn udp(source: SocketAddr, destination: SocketAddr, payload: &[u8]) -> Vec<u8> {
    let header = UdpRepr { src_port: source.port(), dst_port: destination.port() };
    let mut bytes = vec![0; header.header_len() + payload.len()];
    header.emit(
        &mut UdpPacket::new_unchecked(&mut bytes[..]),
        &source.ip().into(),
        &destination.ip().into(),
        payload.len(),
        |room| room.copy_from_slice(payload),
        &ChecksumCapabilities::default(),
    );
    ip(source.ip(), destination.ip(), IpProtocol::Udp, &bytes)
}

/// The frame that answers an ARP request with the gateway's card.
pub fn arp_reply(request: &ArpRepr) -> Option<Vec<u8>> {
    let ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Request,
        source_hardware_addr,
        source_protocol_addr,
        target_protocol_addr,
        ..
    } = *request
    else {
        return None;
    };
    let reply = ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Reply,
        source_hardware_addr: GATEWAY_MAC,
        source_protocol_addr: target_protocol_addr,
        target_hardware_addr: source_hardware_addr,
        target_protocol_addr: source_protocol_addr,
    };
    let mut bytes = vec![0; reply.buffer_len()];
    reply.emit(&mut ArpPacket::new_unchecked(&mut bytes));
    Some(frame(source_hardware_addr, EthernetProtocol::Arp, &bytes))
}

/// Tells `asker` that the gateway's card has `target`.
pub fn neighbour_advert(target: IpAddr, asker: IpAddr) -> Option<Vec<u8>> {
    let (IpAddr::V6(target_addr), IpAddr::V6(to)) = (target, asker) else { return None };
    let flags = NdiscNeighborFlags::ROUTER | NdiscNeighborFlags::SOLICITED | NdiscNeighborFlags::OVERRIDE;
    let advert = Icmpv6Repr::Ndisc(NdiscRepr::NeighborAdvert { flags, target_addr, lladdr: Some(GATEWAY_MAC.into()) });
    let mut bytes = vec![0; advert.buffer_len()];
    advert.emit(&target_addr, &to, &mut Icmpv6Packet::new_unchecked(&mut bytes[..]), &ChecksumCapabilities::default());
    Some(ip(target, asker, IpProtocol::Icmpv6, &bytes))
}

/// Says that an IPv4 packet has nowhere to go, so that its sender fails at once rather than after a time limit.
pub fn unreachable(packet: &Packet<'_>) -> Option<Vec<u8>> {
    let checksums = ChecksumCapabilities::default();
    let header = Ipv4Repr::parse(&Ipv4Packet::new_checked(packet.whole).ok()?, &checksums).ok()?;
    let data = packet.payload.get(..8)?;
    let message = Icmpv4Repr::DstUnreachable { reason: Icmpv4DstUnreachable::NetUnreachable, header, data };
    let mut bytes = vec![0; message.buffer_len()];
    message.emit(&mut Icmpv4Packet::new_unchecked(&mut bytes[..]), &checksums);
    Some(ip(packet.destination, packet.source, IpProtocol::Icmp, &bytes))
}
