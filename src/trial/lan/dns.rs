//! The name server. It knows the trial's own names and, online, the IPv4 addresses that this machine can look up.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, ToSocketAddrs};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};

pub const PORT: u16 = 53;
const LIFETIME_SECONDS: u32 = 60;
/// More would not fit in one datagram.
const MOST_ANSWERS: usize = 8;

/// All are in lower case.
#[derive(Default)]
pub struct Names {
    /// Hosts of the URLs that the trial serves.
    pub served: BTreeSet<String>,
    pub fixed: BTreeMap<String, Vec<IpAddr>>,
    pub is_online: bool,
}

impl Names {
    /// `server` is where the query was sent. Online this may block, as it asks the machine's own resolver.
    pub fn answer(&self, query: &[u8], server: IpAddr) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let question = query.questions.first()?;
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());
        let addresses = self.look_up(&question.qname.to_string().to_lowercase(), server);
        if addresses.is_none() {
            *reply.rcode_mut() = RCODE::NameError;
        }
        let records = addresses.into_iter().flatten().filter_map(|address| match (address, question.qtype) {
            (IpAddr::V4(address), QTYPE::TYPE(TYPE::A)) => Some(RData::A(address.into())),
            (IpAddr::V6(address), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(address.into())),
            _ => None,
        });
        for data in records.take(MOST_ANSWERS) {
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, LIFETIME_SECONDS, data));
        }
        reply.build_bytes_vec_compressed().ok()
    }

    fn look_up(&self, name: &str, server: IpAddr) -> Option<Vec<IpAddr>> {
        if let Some(addresses) = self.fixed.get(name) {
            return Some(addresses.clone());
        }
        // The asker has just shown that it can reach this address.
        if self.served.contains(name) {
            return Some(vec![server]);
        }
        if !self.is_online {
            return None;
        }
        Some((name, 0).to_socket_addrs().ok()?.map(|found| found.ip()).filter(IpAddr::is_ipv4).collect())
    }
}
