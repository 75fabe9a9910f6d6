//! The gateway's own TCP and ping. Each connection is handed to a thread as an ordinary stream.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::os::unix::net::UnixStream;

use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{self, Device, DeviceCapabilities, Medium};
use smoltcp::socket::tcp::{Socket, SocketBuffer, State};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::HardwareAddress;

/// Small enough for any link that IPv6 allows.
const MTU: usize = 1280;
const REQUEST_BUFFER: usize = 16 << 10;
const RESPONSE_BUFFER: usize = 128 << 10;
const SILENCE_LIMIT: Duration = Duration::from_secs(300);

pub struct Stack {
    interface: Interface,
    queues: Queues,
    sockets: SocketSet<'static>,
    connections: Vec<Connection>,
}

struct Connection {
    client: SocketAddr,
    handle: SocketHandle,
    stream: UnixStream,
}

impl Stack {
    pub fn new() -> Self {
        let mut queues = Queues::default();
        let mut interface = Interface::new(Config::new(HardwareAddress::Ip), &mut queues, Instant::now());
        interface.set_any_ip(true);
        Self { interface, queues, sockets: SocketSet::new(Vec::new()), connections: Vec::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.connections.is_empty()
    }

    /// Prepares for a client's first packet, and gives the server's end unless the connection is known.
    pub fn accept(&mut self, client: SocketAddr, port: u16) -> Option<UnixStream> {
        if self.connections.iter().any(|connection| connection.client == client) {
            return None;
        }
        let (stream, far_end) = UnixStream::pair().ok()?;
        stream.set_nonblocking(true).ok()?;
        let [requests, responses] = [REQUEST_BUFFER, RESPONSE_BUFFER].map(|size| SocketBuffer::new(vec![0; size]));
        let mut socket = Socket::new(requests, responses);
        socket.set_timeout(Some(SILENCE_LIMIT));
        socket.set_nagle_enabled(false);
        socket.listen(port).ok()?;
        self.connections.push(Connection { client, handle: self.sockets.add(socket), stream });
        Some(far_end)
    }

    pub fn receive(&mut self, packet: &[u8]) {
        self.queues.incoming.push_back(packet.to_vec());
    }

    /// Does all that can be done now, and gives the IP packets to send.
    pub fn advance(&mut self) -> Vec<Vec<u8>> {
        self.interface.poll(Instant::now(), &mut self.queues, &mut self.sockets);
        self.connections.retain_mut(|connection| {
            let socket = self.sockets.get_mut::<Socket>(connection.handle);
            let is_over = matches!(socket.state(), State::Listen | State::Closed | State::TimeWait);
            if is_over {
                self.sockets.remove(connection.handle);
            } else {
                connection.copy(socket);
            }
            !is_over
        });
        self.interface.poll(Instant::now(), &mut self.queues, &mut self.sockets);
        std::mem::take(&mut self.queues.outgoing)
    }
}

impl Connection {
    fn copy(&mut self, socket: &mut Socket<'_>) {
        if socket.can_recv() {
            socket.recv(|bytes| (self.stream.write(bytes).unwrap_or(0), ())).ok();
        } else if socket.state() == State::CloseWait {
            self.stream.shutdown(Shutdown::Write).ok();
        }
        while socket.can_send() {
            let read = socket.send(|room| {
                let read = self.stream.read(room);
                (*read.as_ref().unwrap_or(&0), read)
            });
            match read {
                Ok(Ok(1..)) => {}
                Ok(Err(error)) if error.kind() == ErrorKind::WouldBlock => return,
                _ => return socket.close(),
            }
        }
    }
}

#[derive(Default)]
struct Queues {
    incoming: VecDeque<Vec<u8>>,
    outgoing: Vec<Vec<u8>>,
}

struct Received(Vec<u8>);

struct Sender<'a>(&'a mut Vec<Vec<u8>>);

impl Device for Queues {
    type RxToken<'a> = Received;
    type TxToken<'a> = Sender<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received, Sender<'_>)> {
        Some((Received(self.incoming.pop_front()?), Sender(&mut self.outgoing)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sender<'_>> {
        Some(Sender(&mut self.outgoing))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.medium = Medium::Ip;
        capabilities.max_transmission_unit = MTU;
        capabilities
    }
}

impl phy::RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl phy::TxToken for Sender<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, write: F) -> R {
        let mut packet = vec![0; length];
        let result = write(&mut packet);
        self.0.push(packet);
        result
    }
}
