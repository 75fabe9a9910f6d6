//! DHCP: each card is always offered its one address.

use std::net::{IpAddr, Ipv4Addr};

use smoltcp::wire::{DHCP_CLIENT_PORT, DHCP_SERVER_PORT, DhcpMessageType, DhcpOption, DhcpPacket, DhcpRepr};

use super::addresses::{Card, Lease};
use super::packets;

const LEASE_SECONDS: u32 = 7 * 24 * 3600;
const HOST_NAME_OPTION: u8 = 12;
/// BOOTP's size, below which some clients drop a message.
const SHORTEST: usize = 300;

/// The IP packet that answers a client's message.
pub fn answer(message: &[u8], card: &Card, host_name: &str) -> Option<Vec<u8>> {
    let Lease { address: ipnet::IpNet::V4(address), gateway: IpAddr::V4(gateway) } = card.lease? else { return None };
    let packet = DhcpPacket::new_checked(message).ok()?;
    let request = DhcpRepr::parse(&packet).ok()?;
    let wanted = request.requested_ip.unwrap_or(request.client_ip);
    let (message_type, your_ip) = match request.message_type {
        DhcpMessageType::Discover => (DhcpMessageType::Offer, address.addr()),
        DhcpMessageType::Request if wanted == address.addr() => (DhcpMessageType::Ack, address.addr()),
        // An image may remember a lease from where it was built.
        DhcpMessageType::Request => (DhcpMessageType::Nak, Ipv4Addr::UNSPECIFIED),
        _ => return None,
    };
    let options = [DhcpOption { kind: HOST_NAME_OPTION, data: host_name.as_bytes() }];
    let reply = DhcpRepr {
        message_type,
        your_ip,
        server_identifier: Some(gateway),
        subnet_mask: Some(address.netmask()),
        router: card.has_default_route.then_some(gateway),
        dns_servers: Some([gateway].into_iter().collect()),
        lease_duration: Some(LEASE_SECONDS),
        additional_options: &options,
        requested_ip: None,
        parameter_request_list: None,
        max_size: None,
        ..request
    };
    let mut bytes = vec![0; reply.buffer_len().max(SHORTEST)];
    reply.emit(&mut DhcpPacket::new_unchecked(&mut bytes)).ok()?;
    Some(packets::udp((gateway, DHCP_SERVER_PORT).into(), (Ipv4Addr::BROADCAST, DHCP_CLIENT_PORT).into(), &bytes))
}
