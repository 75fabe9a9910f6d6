//! The channel to `agent.sh`, which runs as root in each node.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::syntax::shell;

pub const PORT_NAME: &str = "swc-try";
const GREETING: &str = "swc-try-agent ";
/// How long any read or write may block.
pub const TICK: Duration = Duration::from_millis(200);

pub struct Agent {
    port: BufReader<UnixStream>,
    /// From its last greeting.
    boot_id: String,
    requests: u64,
    unsent: Vec<u8>,
    line: Vec<u8>,
    output: Vec<u8>,
}

pub struct Answer {
    pub status: u8,
    pub output: String,
}

pub enum Heard {
    /// The agent has started, and knows of no earlier request.
    Greeting,
    Answer(Answer),
}

impl Agent {
    pub fn new(port: UnixStream) -> std::io::Result<Self> {
        port.set_read_timeout(Some(TICK))?;
        port.set_write_timeout(Some(TICK))?;
        let port = BufReader::new(port);
        Ok(Self { port, boot_id: String::new(), requests: 0, unsent: Vec::new(), line: Vec::new(), output: Vec::new() })
    }

    /// Empty until the agent has started.
    pub fn boot_id(&self) -> &str {
        &self.boot_id
    }

    /// Calls one of the script's functions. No word may hold a line break. An earlier call's answer is ignored.
    pub fn request(&mut self, words: &[&str]) {
        self.requests += 1;
        let call: Vec<_> = words.iter().map(|word| shell::quote(word)).collect();
        self.unsent.extend(format!("{}.{} {}\n", self.boot_id, self.requests, call.join(" ")).into_bytes());
    }

    /// Goes on with the exchange for a moment.
    pub fn listen(&mut self) -> Option<Heard> {
        if !self.unsent.is_empty() {
            let sent = self.port.get_mut().write(&self.unsent).unwrap_or(0);
            self.unsent.drain(..sent);
        }
        match self.port.read_until(b'\n', &mut self.line) {
            Ok(_) if self.line.ends_with(b"\n") => return self.take_line(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // QEMU has ended, which its exit status will show.
            _ => std::thread::sleep(TICK),
        }
        None
    }

    fn take_line(&mut self) -> Option<Heard> {
        let line = std::mem::take(&mut self.line);
        let text = std::str::from_utf8(&line).unwrap_or_default().trim_end();
        if let Some(boot_id) = text.strip_prefix(GREETING) {
            boot_id.clone_into(&mut self.boot_id);
            self.output.clear();
            return Some(Heard::Greeting);
        }
        let ending = text.strip_prefix(&self.boot_id).and_then(|rest| rest.strip_prefix('.')?.split_once(' '));
        let Some((Ok(request), Ok(status))) = ending.map(|(request, status)| (request.parse::<u64>(), status.parse()))
        else {
            self.output.extend(line);
            return None;
        };
        let output = String::from_utf8_lossy(&std::mem::take(&mut self.output)).trim_end().to_owned();
        (request == self.requests).then_some(Heard::Answer(Answer { status, output }))
    }
}
