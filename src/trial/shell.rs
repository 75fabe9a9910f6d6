//! `--shell`: joins this terminal to a root shell on a node's virtual one.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use rustix::termios::{self, OptionalActions, Termios};

use super::guest::{Guest, Stop};
use crate::bundle::Invalid;

const END_OF_INPUT: &[u8] = b"\x04";
const USUAL_SIZE: (u16, u16) = (24, 80);
/// Enough for the last of the output to arrive.
const PAUSE: Duration = Duration::from_millis(300);

/// Returns when the shell has ended. Its output goes to standard error, since standard output is for results.
pub fn open(guest: &mut Guest<'_>) -> Result<(), Invalid> {
    let node = guest.verdict.node.clone();
    let no_shell = |why: &str| Invalid::new(format!("there is no shell on {node}: {why}"), "read its console instead");
    if guest.running.agent.boot_id().is_empty() {
        return Err(no_shell("it never answered"));
    }
    let ended = |stop| match stop {
        Stop::Dead(cause) => Err(no_shell(&cause)),
        _ => Ok(()),
    };
    guest.lift_deadline();
    if let Err(stop) = guest.ask(&["free_the_terminal"]) {
        return ended(stop);
    }
    let terminal = guest.running.terminal.try_clone().and_then(emptied).map_err(|it| no_shell(&it.to_string()))?;

    let size = termios::tcgetwinsize(io::stdin()).ok().filter(|size| size.ws_row > 0);
    let (rows, columns) = size.map_or(USUAL_SIZE, |size| (size.ws_row, size.ws_col));
    let raw = RawMode::enter();
    // Every image knows this terminal, which is not so of the user's own.
    let kind = if raw.is_some() { "xterm" } else { "dumb" };
    thread::spawn(move || join(terminal));
    let outcome = guest.ask(&["shell", &rows.to_string(), &columns.to_string(), kind]);
    thread::sleep(PAUSE);
    outcome.map_or_else(ended, |_| Ok(()))
}

/// Drops the login prompt that the terminal had shown.
fn emptied(mut terminal: UnixStream) -> io::Result<UnixStream> {
    terminal.set_read_timeout(Some(PAUSE))?;
    io::copy(&mut terminal, &mut io::sink()).ok();
    terminal.set_read_timeout(None).map(|()| terminal)
}

fn join(mut terminal: UnixStream) -> io::Result<u64> {
    // What is typed before the shell has opened the terminal would be lost.
    let mut first = [0];
    terminal.read_exact(&mut first)?;
    io::stderr().write_all(&first)?;
    let mut keyboard = terminal.try_clone()?;
    thread::spawn(move || -> io::Result<()> {
        io::copy(&mut io::stdin(), &mut keyboard)?;
        // Only a shell that is at its prompt takes this for the end.
        loop {
            thread::sleep(Duration::from_secs(2));
            keyboard.write_all(END_OF_INPUT)?;
        }
    });
    io::copy(&mut terminal, &mut io::stderr())
}

/// Sends each key to the node, Ctrl-C included, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    /// `None` when the input is no terminal.
    fn enter() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok().map(|()| Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0).ok();
    }
}
