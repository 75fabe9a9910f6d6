//! Moves one thread, with the threads and programs that it starts, into a network and mounts of its own.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, io, panic, thread};

use crate::process::Run;

/// The namespaces that the process began in, opened before any thread leaves them.
static HOST: OnceLock<[File; 2]> = OnceLock::new();

#[track_caller]
fn check(what: &str, status: libc::c_int) {
    assert!(status == 0, "{what}: {}", io::Error::last_os_error());
}

fn unshare(flags: libc::c_int) {
    HOST.get_or_init(|| ["net", "mnt"].map(|kind| File::open(format!("/proc/self/ns/{kind}")).expect("a namespace")));
    // SAFETY: no flag here unshares the table of file descriptors, which is all that Rust relies on.
    check("unshare", unsafe { libc::unshare(flags) });
}

/// From here on, this thread's mounts are its own, and go when it and its programs have ended.
pub fn private_mounts() {
    unshare(libc::CLONE_NEWNS);
    Command::new("mount").args(["--make-rprivate", "/"]).run().ok();
}

/// From here on, this thread has a network with nothing in it.
pub fn private_network() {
    unshare(libc::CLONE_NEWNET);
}

/// Takes this thread back to the host's network and mounts.
pub fn leave() {
    let Some(host) = HOST.get() else { return };
    let folder = env::current_dir();
    unshare(libc::CLONE_FS);
    for namespace in host {
        // SAFETY: the descriptor is open, and the call touches no memory.
        check("setns", unsafe { libc::setns(namespace.as_raw_fd(), 0) });
    }
    // Entering a mount namespace moves to its root.
    folder.and_then(env::set_current_dir).ok();
}

/// Runs `work` with the host's network, where packages can be fetched, wherever the caller is.
pub fn on_host<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let outside = || {
        leave();
        work()
    };
    thread::scope(|scope| scope.spawn(outside).join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
}
