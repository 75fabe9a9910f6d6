//! Running other programs.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use super::console::{mask, say};
use super::fault::{BootError, Result};
use super::paths::RUN_DIR;

pub type Environment = BTreeMap<String, OsString>;

/// Where programs go on a system whose `/usr` is read-only.
const OPTIONAL_PROGRAMS: &str = "/opt/bin";
const LONGEST_LINE: u64 = 64 << 10;
const LONGEST_OUTPUT: usize = 16 << 20;
const LINES_KEPT: usize = 200;
const LINES_QUOTED: usize = 8;
/// A command may leave a daemon behind that holds its output open.
const LINGER: Duration = Duration::from_secs(2);
const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// A command that sees the same folder and finds the same programs by hand as it does in a unit.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let own = std::env::var("PATH").map(|own| own + ":").unwrap_or_default();
    let path = format!("{own}{}:{OPTIONAL_PROGRAMS}", crate::bundle::full_search_path());
    command.current_dir("/").stdin(Stdio::null()).env("PATH", path);
    if std::env::var_os("HOME").is_none() {
        command.env("HOME", "/root");
    }
    command
}

/// What becomes of a command's standard output.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    /// It is the answer, and is kept apart from messages.
    Answer,
    /// It counts as messages, which are printed as they come.
    Shown,
    /// It counts as messages, which are printed only as part of a fault.
    Quiet,
}

pub struct Finished {
    /// `None` when it was stopped for taking too long or printing too much.
    pub status: Option<ExitStatus>,
    pub answer: Vec<u8>,
    /// The last lines, masked.
    pub messages: VecDeque<String>,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.answer).into_owned()
    }

    /// The first message that holds one of `marks`.
    pub fn mention(&self, marks: &[&str]) -> Option<&str> {
        self.messages.iter().map(String::as_str).find(|line| marks.iter().any(|mark| line.contains(mark)))
    }

    pub fn ending(&self, program: &str) -> String {
        match self.status.map(|status| (status.code(), status)) {
            Some((Some(code), _)) => format!("`{program}` exited with status {code}"),
            Some((None, status)) => format!("`{program}` was ended by {status}"),
            None => format!("`{program}` took too long or printed too much"),
        }
    }

    /// How it ended, and its last words.
    pub fn account(&self, program: &str) -> String {
        let last = self.messages.iter().skip(self.messages.len().saturating_sub(LINES_QUOTED));
        last.fold(self.ending(program), |account, line| account + "\n" + line)
    }
}

pub fn run(command: &mut Command, output: Output, limit: Option<Duration>) -> io::Result<Finished> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (sender, lines) = mpsc::sync_channel(64);
    forward(child.stdout.take(), output == Output::Answer, sender.clone());
    forward(child.stderr.take(), false, sender);
    let mut finished = Finished { status: None, answer: Vec::new(), messages: VecDeque::new() };
    let started = Instant::now();
    let mut ended: Option<Instant> = None;
    while ended.is_none_or(|ended| ended.elapsed() < LINGER) {
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok((true, line)) => finished.answer.extend(line),
            Ok((false, line)) => finished.hear(&line, output),
            Err(RecvTimeoutError::Disconnected) if ended.is_some() => break,
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(2)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if ended.is_none() {
            finished.status = child.try_wait()?;
            ended = finished.status.map(|_| Instant::now());
        }
        let overdue = ended.is_none() && limit.is_some_and(|limit| started.elapsed() > limit);
        if overdue || finished.answer.len() > LONGEST_OUTPUT {
            child.kill()?;
            child.wait()?;
            finished.status = None;
            break;
        }
    }
    Ok(finished)
}

impl Finished {
    fn hear(&mut self, line: &[u8], output: Output) {
        let line = mask(String::from_utf8_lossy(line).trim_end());
        if line.is_empty() {
            return;
        }
        if output == Output::Shown {
            say(format_args!("  | {line}"));
        }
        if self.messages.len() == LINES_KEPT {
            self.messages.pop_front();
        }
        self.messages.push_back(line);
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, is_answer: bool, sender: SyncSender<(bool, Vec<u8>)>) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    std::thread::spawn(move || {
        let mut line = Vec::new();
        while pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            // Reading goes on with nobody listening, or a daemon that was left behind would die of a broken pipe.
            let _ = sender.send((is_answer, std::mem::take(&mut line)));
        }
    });
}

/// Asks one of the bundle's questions. Gives the answer, or else why there is none, as the end of a sentence.
pub fn probe(words: &[String]) -> std::result::Result<String, String> {
    let Some((program, arguments)) = words.split_first() else { return Ok(String::new()) };
    // Asking must leave no cache on the disk.
    match run(command(program).args(arguments).env("HOME", RUN_DIR), Output::Answer, Some(PROBE_LIMIT)) {
        Ok(finished) if finished.succeeded() => Ok(finished.text()),
        Ok(finished) => Err(finished.messages.back().map(|line| format!(" ({line})")).unwrap_or_default()),
        Err(error) => Err(format!(" (cannot run `{program}`: {error})")),
    }
}

/// Runs one of the system's own tools, whose messages the executor reads.
pub fn tool(command: &mut Command, output: Output) -> Result<Finished> {
    run(command.env("LC_ALL", "C"), output, None).map_err(|error| not_started(command, &error))
}

/// Runs a tool that has no passing reason to fail.
pub fn require(command: &mut Command, help: &str) -> Result<()> {
    let finished = tool(command, Output::Quiet)?;
    if finished.succeeded() {
        Ok(())
    } else {
        Err(BootError::lasting(finished.account(&command.get_program().to_string_lossy()), help))
    }
}

pub fn not_started(command: &Command, error: &io::Error) -> BootError {
    let program = command.get_program().to_string_lossy();
    match error.kind() {
        io::ErrorKind::NotFound => BootError::lasting(
            format!("`{program}` is not installed"),
            "use an image that has it, or install it earlier",
        ),
        _ => BootError::of_io(format_args!("run `{program}`"), error),
    }
}
