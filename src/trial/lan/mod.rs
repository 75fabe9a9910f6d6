//! The nodes' private network: a switch and a gateway inside this process, so that it needs no privileges.
//!
//! Each card is one end of a socket pair, on which QEMU sends every frame after its length.

pub mod addresses;
mod dhcp;
pub mod dns;
mod gateway;
mod packets;
mod tcp;
#[cfg(test)]
mod tests;
pub mod web;

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use smoltcp::wire::{EthernetAddress, EthernetFrame};

use self::addresses::{AddressPlan, Wiring};
use self::dns::Names;
use self::gateway::Gateway;
pub use self::gateway::UPLINK_SUBNET;
use self::packets::GATEWAY_MAC;
use self::web::Site;

const QUEUED_FRAMES: usize = 1024;
const LARGEST_FRAME: usize = 1 << 17;
/// How soon the gateway looks again for what the web server has written.
const BUSY_PAUSE: Duration = Duration::from_millis(5);

enum Event {
    Plugged(Port, SyncSender<Vec<u8>>),
    Frame(Port, Vec<u8>),
    /// An IP packet for a node.
    Answer(Vec<u8>),
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    Card(usize),
    Uplink,
}

pub struct Lan {
    events: SyncSender<Event>,
    cards: usize,
}

impl Lan {
    pub fn start(plan: &AddressPlan, wirings: &[&Wiring], names: Arc<Names>, site: Arc<Site>) -> Self {
        let (events, received) = mpsc::sync_channel(QUEUED_FRAMES);
        let gateway = Gateway::new(plan, wirings, names, site, events.clone());
        thread::spawn(move || Switch { ports: HashMap::new(), seen: HashMap::new(), gateway }.run(&received));
        Self { events, cards: 0 }
    }

    /// QEMU's end of a new cable.
    pub fn plug_card(&mut self) -> io::Result<UnixStream> {
        self.cards += 1;
        self.plug(Port::Card(self.cards))
    }

    /// The same, for the QEMU whose NAT is the way out.
    pub fn plug_uplink(&self) -> io::Result<UnixStream> {
        self.plug(Port::Uplink)
    }

    fn plug(&self, port: Port) -> io::Result<UnixStream> {
        let (mut near, far) = UnixStream::pair()?;
        let mut reader = BufReader::new(near.try_clone()?);
        let (sender, outgoing) = mpsc::sync_channel::<Vec<u8>>(QUEUED_FRAMES);
        let events = self.events.clone();
        events.send(Event::Plugged(port, sender)).ok();
        thread::spawn(move || outgoing.iter().try_for_each(|frame| write_frame(&mut near, &frame)));
        thread::spawn(move || {
            while let Ok(frame) = read_frame(&mut reader)
                && events.send(Event::Frame(port, frame)).is_ok()
            {}
        });
        Ok(far)
    }
}

impl Drop for Lan {
    fn drop(&mut self) {
        self.events.send(Event::Stop).ok();
    }
}

fn read_frame(cable: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    cable.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > LARGEST_FRAME {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut frame = vec![0; length];
    cable.read_exact(&mut frame).map(|()| frame)
}

fn write_frame(cable: &mut impl Write, frame: &[u8]) -> io::Result<()> {
    cable.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}

struct Switch {
    ports: HashMap<Port, SyncSender<Vec<u8>>>,
    seen: HashMap<EthernetAddress, Port>,
    gateway: Gateway,
}

impl Switch {
    fn run(mut self, events: &Receiver<Event>) {
        loop {
            match events.recv_timeout(if self.gateway.is_idle() { Duration::MAX } else { BUSY_PAUSE }) {
                Ok(Event::Plugged(port, sender)) => drop(self.ports.insert(port, sender)),
                Ok(Event::Frame(port, frame)) => self.hear(port, &frame),
                Ok(Event::Answer(packet)) => self.gateway.deliver(&packet),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
            self.gateway.advance();
            for frame in std::mem::take(&mut self.gateway.to_nodes) {
                self.forward(None, &frame);
            }
            for frame in std::mem::take(&mut self.gateway.to_uplink) {
                self.send(Port::Uplink, &frame);
            }
        }
    }

    fn hear(&mut self, port: Port, bytes: &[u8]) {
        let Ok(frame) = EthernetFrame::new_checked(bytes) else { return };
        if port == Port::Uplink {
            return self.gateway.hear_uplink(&frame);
        }
        self.seen.insert(frame.src_addr(), port);
        if frame.dst_addr() != GATEWAY_MAC {
            self.forward(Some(port), bytes);
        }
        if frame.dst_addr() == GATEWAY_MAC || !frame.dst_addr().is_unicast() {
            self.gateway.hear_node(&frame);
        }
    }

    fn forward(&self, from: Option<Port>, frame: &[u8]) {
        if let Some(port) = self.seen.get(&EthernetFrame::new_unchecked(frame).dst_addr()) {
            return self.send(*port, frame);
        }
        for port in self.ports.keys().filter(|port| **port != Port::Uplink && Some(**port) != from) {
            self.send(*port, frame);
        }
    }

    /// A machine that does not read loses frames, and holds up no other.
    fn send(&self, port: Port, frame: &[u8]) {
        if let Some(cable) = self.ports.get(&port) {
            cable.try_send(frame.to_vec()).ok();
        }
    }
}
