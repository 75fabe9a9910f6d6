//! Running programs, and waiting for what they do.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

/// How long anything may take. It is met only by a failing test, so it allows for a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A program that has ended.
#[derive(Clone, Debug)]
pub struct Ran {
    pub command: String,
    /// The exit status, or `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }

    /// Asserts success, and gives standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit status {code}\n{self}");
        self
    }

    /// Asserts that standard output or standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?} in the output\n{self}");
        self
    }

    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.code.map_or("killed".to_owned(), |code| format!("exit status {code}"));
        write!(f, "$ {}\n{}[{status}]", self.command, self.output())
    }
}

/// Runs a [`Command`] to its end and keeps what it printed.
pub trait Run {
    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Ran;

    #[track_caller]
    fn run(&mut self) -> Ran {
        self.run_with("")
    }
}

impl Run for Command {
    #[track_caller]
    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Ran {
        let words = [self.get_program()].into_iter().chain(self.get_args());
        let command = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let mut child = match self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {command}: {error}"),
        };
        let (mut stdin, input) = (child.stdin.take().expect("it is piped"), input.as_ref());
        let output = thread::scope(|scope| {
            // A program need not read all its input.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().expect("wait for a child")
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { command, code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A program in the background, which is killed when this is dropped or this process dies.
pub struct Daemon {
    child: Mutex<Child>,
    log: PathBuf,
    _parent: mpsc::Sender<()>,
}

impl Daemon {
    /// Starts `command`, and appends all its output to `log`.
    pub fn start(mut command: Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).expect("open a log");
        command.stdin(Stdio::null()).stdout(file.try_clone().expect("share a log")).stderr(file);
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        // The signal comes when the parent *thread* ends, so the program gets a thread that lives as long as `self`.
        let (parent, dropped) = mpsc::channel();
        let (send, started) = mpsc::channel();
        thread::spawn(move || {
            send.send(command.spawn().map_err(|error| format!("cannot start {command:?}: {error}"))).ok();
            dropped.recv().ok();
        });
        let child = started.recv().expect("the thread answers").unwrap_or_else(|error| panic!("{error}"));
        Self { child: Mutex::new(child), log: log.to_owned(), _parent: parent }
    }

    pub fn is_running(&self) -> bool {
        self.child.lock().is_ok_and(|mut child| matches!(child.try_wait(), Ok(None)))
    }

    /// What the program has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    #[track_caller]
    pub fn assert_running(&self) {
        assert!(self.is_running(), "a program stopped by itself:\n{}", last_lines(&self.log(), 30));
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Ok(child) = self.child.get_mut() {
            child.kill().ok();
            child.wait().ok();
        }
    }
}

/// Repeats `attempt` until it succeeds. After [`PATIENCE`], or `$SWC_LAB_PATIENCE` seconds, it panics with the last error.
#[track_caller]
pub fn wait_for<T>(what: &str, attempt: impl FnMut() -> Result<T, String>) -> T {
    let seconds = env::var("SWC_LAB_PATIENCE").ok().and_then(|seconds| seconds.parse().ok());
    wait_within(seconds.map_or(PATIENCE, Duration::from_secs), what, attempt)
}

/// [`wait_for`] with a limit of one's own.
#[track_caller]
pub fn wait_within<T>(limit: Duration, what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(why) if start.elapsed() > limit => panic!("waited {} s for {what}\n{why}", limit.as_secs()),
            Err(_) => thread::sleep((start.elapsed() / 5).clamp(Duration::from_millis(30), Duration::from_secs(2))),
        }
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()).ok_or_else(String::new));
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// The root of the repository.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).expect("this crate is at tests/lab/tools")
}

/// Cargo, started from a program that Cargo started.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // Some build scripts watch these variables, and would rebuild everything above them.
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.current_dir(workspace());
    command
}
