//! Programs in the background that cannot outlive this one.

use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Signal, set_parent_process_death_signal};

/// It is killed when this is dropped, and when the thread that started it ends in any way.
pub struct Process(Child);

impl Process {
    /// The program inherits `sockets` under their present numbers.
    pub fn start(mut command: Command, sockets: Vec<UnixStream>) -> io::Result<Self> {
        let prepare = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            sockets.iter().try_for_each(|socket| Ok(fcntl_setfd(socket, FdFlags::empty())?))
        };
        // SAFETY: the closure only makes system calls, and allocates nothing.
        unsafe { command.pre_exec(prepare) };
        // In a group of its own, it leaves Ctrl-C to this program, which then tidies up in order.
        command.process_group(0).stdin(Stdio::null()).spawn().map(Self)
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
