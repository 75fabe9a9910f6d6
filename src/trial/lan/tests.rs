//! The network as a node meets it. Every frame stays in memory.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, mpsc};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Question, RCODE, TYPE};
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, DhcpMessageType, DhcpPacket, DhcpRepr, EthernetAddress, EthernetFrame,
    EthernetProtocol, IpProtocol,
};

use super::addresses::{AddressPlan, Wiring};
use super::dns::Names;
use super::gateway::Gateway;
use super::packets::{self, GATEWAY_MAC, Packet};
use super::web::{Body, Site};
use crate::diagnostic::Report;
use crate::resolve::Project;
use crate::source::Sources;

fn plan(manifest: &str) -> (AddressPlan, Vec<Wiring>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cluster.yaml");
    std::fs::write(&path, format!("apiVersion: swc/v1\nname: demo\n{manifest}")).unwrap();
    let report = &mut Report::default();
    let project =
        Project::load(Sources::new(crate::source::Request { manifest: path, ..Default::default() }).into(), report)
            .unwrap();
    let nodes: Vec<_> = project.cluster.members.iter().map(|member| project.node(member, report)).collect();
    assert!(!report.has_errors(), "{report:?}");
    let mut plan = AddressPlan::new(&project.cluster, &nodes.iter().collect::<Vec<_>>(), []);
    let wirings = nodes.iter().map(|node| plan.wire(node).unwrap()).collect();
    (plan, wirings)
}

#[test]
fn nodes_get_the_addresses_of_the_manifest() {
    const STATIC: &str = "{interfaces: {lan: {addresses: [10.0.0.5/22], gateways: [10.0.3.254]}}}";
    const CLUSTER: &str = "kubernetes: {distribution: k3s, version: v1.34.3+k3s1}\n";
    for (manifest, leases) in [
        ("nodes: {a: {}, b: {}}", "198.19.0.2/16 198.19.0.1, 198.19.0.3/16 198.19.0.1"),
        ("nodes: {a: {addresses: [10.0.0.1]}, b: {}}", "10.0.0.1/24 10.0.0.2, 10.0.0.3/24 10.0.0.2"),
        ("nodes: {a: {addresses: [10.0.0.255]}}", "10.0.0.255/23 10.0.0.1"),
        (
            "nodes: {a: {addresses: [10.0.1.9]}, b: {addresses: [10.0.2.9]}}",
            "10.0.1.9/22 10.0.0.1, 10.0.2.9/22 10.0.0.1",
        ),
        (
            "nodes: {a: {addresses: [10.0.1.9]}, b: {addresses: [10.9.0.9]}}",
            "10.0.1.9/24 10.0.1.1, 10.9.0.9/24 10.9.0.1",
        ),
        (&format!("nodes: {{a: {STATIC}, b: {{addresses: [10.0.1.9]}}}}"), "10.0.1.9/22 10.0.3.254"),
        ("nodes: {a: {addresses: [10.0.0.9, 'fd00::9']}}", "10.0.0.9/24 10.0.0.1, fd00::9/64 fd00::1"),
        (
            &format!("{CLUSTER}network: {{nodeRanges: [10.7.0.0/20]}}\npools: {{p: {{elastic: true}}}}"),
            "10.7.0.2/20 10.7.0.1",
        ),
    ] {
        let wirings = plan(manifest).1;
        let given = wirings.iter().flat_map(|it| it.cards.iter().filter_map(|card| card.lease).chain(it.ipv6));
        let given: Vec<String> = given.map(|lease| format!("{} {}", lease.address, lease.gateway)).collect();
        assert_eq!(given.join(", "), leases, "{manifest}");
    }
}

/// `a` asks for 192.0.2.10, and `b` sets 198.51.100.10 itself.
struct Bench {
    gateway: Gateway,
    macs: Vec<EthernetAddress>,
}

const A: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 10);

impl Bench {
    fn new(is_online: bool) -> Self {
        let (plan, wirings) = plan(
            "nodes: {a: {addresses: [192.0.2.10]}, b: {interfaces: {lan: {addresses: [198.51.100.10/24]}}}, \
             unstarted: {addresses: [192.0.2.12]}}",
        );
        let wirings: Vec<&Wiring> = wirings.iter().take(2).collect();
        let names = Arc::new(Names { is_online, ..Names::default() });
        let gateway = Gateway::new(&plan, &wirings, names, Site::new(false).into(), mpsc::sync_channel(1).0);
        Self { gateway, macs: wirings.iter().map(|wiring| EthernetAddress(wiring.cards[0].mac.0)).collect() }
    }

    /// The frames that then go to the nodes.
    fn send(&mut self, node: usize, mut frame: Vec<u8>) -> Vec<Vec<u8>> {
        EthernetFrame::new_unchecked(&mut frame).set_src_addr(self.macs[node]);
        self.gateway.hear_node(&EthernetFrame::new_unchecked(&frame));
        std::mem::take(&mut self.gateway.to_nodes)
    }

    fn send_udp(&mut self, node: usize, to: &str, payload: &[u8]) -> Vec<Vec<u8>> {
        let packet = packets::udp(SocketAddr::new(A.into(), 68), to.parse().unwrap(), payload);
        self.send(node, packets::ip_frame(GATEWAY_MAC, &packet))
    }
}

fn packet_in(frame: &[u8]) -> Packet<'_> {
    Packet::parse(EthernetFrame::new_unchecked(frame).payload()).unwrap()
}

#[test]
fn dhcp_answers_only_a_card_that_should_ask() {
    let mut bench = Bench::new(false);
    let mut ask = |node: usize, kind: DhcpMessageType, wanted: Ipv4Addr| {
        let mut message = [0; 300];
        message[..3].copy_from_slice(&[1, 1, 6]);
        message[236..245].copy_from_slice(&[0x63, 0x82, 0x53, 0x63, 53, 1, kind.into(), 50, 4]);
        message[245..249].copy_from_slice(&wanted.octets());
        let frame = bench.send_udp(node, "255.255.255.255:67", &message).pop()?;
        let packet = DhcpPacket::new_unchecked(packet_in(&frame).udp().unwrap().payload());
        let reply = DhcpRepr::parse(&packet).unwrap();
        Some((reply.message_type, reply.your_ip, reply.router.unwrap().to_string()))
    };
    let elsewhere = Ipv4Addr::new(10, 0, 2, 15);
    let router = "192.0.2.1".to_owned();
    assert_eq!(ask(0, DhcpMessageType::Discover, elsewhere), Some((DhcpMessageType::Offer, A, router.clone())));
    assert_eq!(ask(0, DhcpMessageType::Request, A), Some((DhcpMessageType::Ack, A, router)));
    assert_eq!(ask(0, DhcpMessageType::Request, elsewhere).unwrap().0, DhcpMessageType::Nak);
    assert_eq!(ask(1, DhcpMessageType::Discover, elsewhere), None);
}

#[test]
fn arp_is_answered_for_the_gateway_alone() {
    let mut bench = Bench::new(false);
    for (source, target, answers) in [(A, 1, 1), (Ipv4Addr::UNSPECIFIED, 1, 0), (A, 10, 0), (A, 12, 0), (A, 99, 0)] {
        let request = ArpRepr::EthernetIpv4 {
            operation: ArpOperation::Request,
            source_hardware_addr: bench.macs[0],
            source_protocol_addr: source,
            target_hardware_addr: EthernetAddress::default(),
            target_protocol_addr: Ipv4Addr::new(192, 0, 2, target),
        };
        let mut bytes = vec![0; request.buffer_len()];
        request.emit(&mut ArpPacket::new_unchecked(&mut bytes));
        let frame = packets::frame(EthernetAddress::BROADCAST, EthernetProtocol::Arp, &bytes);
        assert_eq!(bench.send(0, frame).len(), answers, "{source} asks for .{target}");
    }
}

#[test]
fn packets_cross_subnets_and_never_leave() {
    let mut bench = Bench::new(false);
    let routed = bench.send_udp(0, "198.51.100.10:9", b"hello").pop().unwrap();
    assert_eq!(EthernetFrame::new_unchecked(&routed).dst_addr(), bench.macs[1]);
    let refusal = bench.send_udp(0, "203.0.113.9:9", b"hello").pop().unwrap();
    assert_eq!((packet_in(&refusal).protocol, packet_in(&refusal).destination), (IpProtocol::Icmp, A.into()));
    assert!(bench.gateway.to_uplink.is_empty());
}

#[test]
fn an_uplink_would_get_nothing_for_the_cluster_or_this_machine() {
    let gateway = Bench::new(true).gateway;
    let may_leave = |address: &str| gateway.may_leave_for(address.parse().unwrap());
    assert!(may_leave("203.0.113.9") && may_leave("192.0.2.99"));
    for address in ["192.0.2.10", "192.0.2.12", "169.254.0.9", "127.0.0.1", "0.0.0.0", "198.18.0.2", "2001:db8::9"] {
        assert!(!may_leave(address), "{address}");
    }
}

#[test]
fn damaged_frames_do_no_harm() {
    let mut bench = Bench::new(false);
    let mut random = fastrand::Rng::with_seed(1);
    for port in [53, 67, 80].repeat(2000) {
        let packet = packets::udp((A, 68).into(), (Ipv4Addr::new(192, 0, 2, 1), port).into(), &[0; 40]);
        let mut frame = packets::ip_frame(GATEWAY_MAC, &packet);
        for _ in 0..random.usize(1..8) {
            let at = random.usize(..frame.len());
            frame[at] = random.u8(..);
        }
        frame.truncate(random.usize(14..100));
        bench.send(0, frame);
        bench.gateway.advance();
    }
    assert!(bench.gateway.to_uplink.is_empty());
}

#[test]
fn the_name_server_knows_only_the_trials_names() {
    let server: IpAddr = "192.0.2.1".parse().unwrap();
    let served = ["files.example.org".to_owned()].into();
    let names = Names { served, fixed: [("api.example.org".to_owned(), vec![A.into()])].into(), is_online: false };
    let ask = |name: &str, kind: TYPE| {
        let mut query = simple_dns::Packet::new_query(7);
        query.questions.push(Question::new(Name::new(name).unwrap(), kind.into(), CLASS::IN.into(), false));
        let reply = names.answer(&query.build_bytes_vec().unwrap(), server).unwrap();
        let reply = simple_dns::Packet::parse(&reply).unwrap();
        let address = |data: &RData<'_>| if let RData::A(it) = data { Some(Ipv4Addr::from(it.address)) } else { None };
        (reply.rcode(), reply.answers.first().and_then(|answer| address(&answer.rdata)).map(IpAddr::V4))
    };
    assert_eq!(ask("Files.example.org", TYPE::A), (RCODE::NoError, Some(server)));
    assert_eq!(ask("files.example.org", TYPE::AAAA), (RCODE::NoError, None));
    assert_eq!(ask("api.example.org", TYPE::A), (RCODE::NoError, Some(A.into())));
    assert_eq!(ask("localhost", TYPE::A), (RCODE::NameError, None));
}

#[test]
fn curl_trusts_the_web_server_through_its_authority() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("tool"), "from a file").unwrap();
    let mut site = Site::new(false);
    site.add("https://files.example.org/a%20b?c", Body::Bytes(b"from memory"[..].into()));
    site.add("http://192.0.2.1:8080/tool", Body::File(path("tool")));
    std::fs::write(path("ca.crt"), site.secure().unwrap().unwrap()).unwrap();
    let listener = UnixListener::bind(path("socket")).unwrap();
    let fetch = |url: &str, port: u16, folder: &Path| {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--noproxy", "*", "--unix-socket", "socket", "--cacert", "ca.crt"]);
        curl.args(["--write-out", " %{http_code}", url]).current_dir(folder);
        std::thread::scope(|scope| {
            scope.spawn(|| site.serve(listener.accept().unwrap().0, port));
            String::from_utf8(curl.output().unwrap().stdout).unwrap()
        })
    };
    assert_eq!(fetch("https://files.example.org/a%20b?c", 443, folder.path()), "from memory 200");
    assert_eq!(fetch("http://192.0.2.1:8080/tool", 8080, folder.path()), "from a file 200");
    assert_eq!(fetch("http://192.0.2.1:8080/ca.crt", 8080, folder.path()), " 404");
}
