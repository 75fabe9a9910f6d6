//! One test's private network and scratch space.

use std::cell::Cell;
use std::fs;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::{self, ThreadId};

use swc_tools::process::Run;
use swc_tools::{cache, namespace, need};

use crate::files::make_folder;
use crate::{Image, Node};

/// The test's address in its lab, and the nodes' gateway.
pub const HOST: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
pub const HOST_V6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1);
pub const LOOPBACK: Ipv4Addr = Ipv4Addr::LOCALHOST;

thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A bridge, `lab`, with no route out. The thread that makes it stays inside until the lab and its nodes are dropped.
#[derive(Clone)]
pub struct Lab(Arc<Shared>);

struct Shared {
    image: Image,
    scratch: PathBuf,
    next_number: AtomicU8,
    thread: ThreadId,
}

impl Lab {
    /// A lab whose nodes boot [`Image::debian`].
    pub fn new() -> Option<Self> {
        Self::with_image(Image::debian()?)
    }

    pub fn with_image(image: Image) -> Option<Self> {
        assert!(!INSIDE.get(), "this thread has a lab: give it another node, or drop it and its nodes first");
        need::root()?;
        // Ignition runs policycoreutils' setfiles.
        need::packages(&["systemd-container", "iproute2", "nftables", "ignition", "policycoreutils"])?;
        let scratch = cache::folder().join("run");
        make_folder(&scratch);
        namespace::private_mounts();
        namespace::private_network();
        INSIDE.set(true);
        // nspawn and `ip netns` write to /run.
        for folder in [&scratch, Path::new("/run")] {
            Command::new("mount").args(["-t", "tmpfs", "-o", "mode=755", "lab"]).arg(folder).run().ok();
        }
        let lab = Self(Arc::new(Shared { image, scratch, next_number: 10.into(), thread: thread::current().id() }));
        // A bridge without an address of its own borrows a port's, and changes it as nodes come and go.
        lab.ip(&format!(
            "link set lo up\nlink add lab address 02:00:00:00:00:01 type bridge\naddr add {HOST}/24 dev lab\n\
             addr add {HOST_V6}/64 dev lab nodad\nlink set lab up"
        ));
        // A new namespace inherits the host's value.
        fs::write("/proc/sys/net/ipv4/ip_forward", "0").expect("turn forwarding off in the lab");
        Some(lab)
    }

    /// A node that is not yet booted, at the next address: 192.0.2.10 and 2001:db8::10, then 11, and so on.
    ///
    /// `name` only tells nodes apart. The host name is `unnamed` until something sets it.
    pub fn node(&self, name: &str) -> Node {
        self.node_at(name, self.0.next_number.fetch_add(1, Ordering::Relaxed))
    }

    /// A node at 192.0.2.`number` and 2001:db8::`number`. Nodes may share a number if they never run together.
    pub fn node_at(&self, name: &str, number: u8) -> Node {
        self.node_from(self.image().clone(), name, number)
    }

    /// As [`Lab::node_at`], with an image other than the lab's.
    pub fn node_from(&self, image: Image, name: &str, number: u8) -> Node {
        Node::new(self.clone(), image, name, number)
    }

    /// Runs `ip` commands, one to a line, on the test's side.
    pub fn ip(&self, commands: &str) {
        Command::new("ip").args(["-batch", "-"]).run_with(format!("{commands}\n")).ok();
    }

    /// A folder in memory that only this lab sees.
    pub fn scratch(&self) -> &Path {
        &self.0.scratch
    }

    pub(crate) fn image(&self) -> &Image {
        &self.0.image
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if thread::current().id() == self.thread {
            namespace::leave();
            INSIDE.set(false);
        }
    }
}
