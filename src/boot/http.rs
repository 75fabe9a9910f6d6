//! HTTP through the host's `curl`, so that the node's own trust store, proxy and resolver apply.
//!
//! Settings travel on standard input, since a URL, a header or a body may hold a secret.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::calendar;
use super::console::say;
use super::fault::{BootError, Doing, Result};
use super::process::{self, Environment};
use super::retry::WaitLimit;

const STALL: Duration = Duration::from_secs(30);
/// A body that states no length may be endless, however slowly it comes.
const LONGEST_UNSIZED_TRANSFER: Duration = Duration::from_secs(1800);
const LARGEST_UNSIZED_BODY: u64 = 1 << 30;
const LARGEST_HEAD: u64 = 256 << 10;
const LARGEST_ERROR: u64 = 16 << 10;
const PROGRESS: Duration = Duration::from_secs(30);

pub struct Request<'a> {
    pub url: &'a str,
    /// curl's long options, and their values.
    pub settings: Vec<(&'static str, String)>,
    pub environment: &'a Environment,
    pub wait_limit: WaitLimit,
    /// In bytes.
    pub limit: u64,
}

/// An answer other than success.
pub struct Refusal {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

impl Refusal {
    /// 404 passes, since a file or a secret may be published after the machine is made.
    pub fn fault(&self, url: &str, detail: &str, help: &str) -> BootError {
        let meaning = match self.status {
            400 => " (bad request)",
            401 | 403 => " (access denied)",
            404 => " (not found)",
            407 => " (the proxy wants a password)",
            429 => " (too many requests)",
            500.. => " (server error)",
            _ => "",
        };
        let cause = format!("{} answered HTTP {}{meaning}{detail}", shown(url), self.status);
        let is_final = !matches!(self.status, 404 | 408 | 425 | 429 | 500..);
        let mut fault = BootError::passing(cause, help).final_if(is_final);
        fault.retry_after = self.retry_after;
        fault
    }
}

/// A URL without the parts that may hold a password or a signature.
pub fn shown(url: &str) -> String {
    let url = url.split('?').next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or(authority))
}

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

impl Request<'_> {
    /// Fetches a file whose hash the caller checks.
    pub fn download(mut self, sink: Sink) -> Result<()> {
        if let Some(path) = local_path(self.url) {
            return self.pour(&mut File::open(path).doing("read", self.url)?, None, self.limit, sink);
        }
        self.settings.push(("max-redirs", "10".into()));
        match self.send(sink)? {
            None => Ok(()),
            Some(refusal) => Err(refusal.fault(self.url, "", "check the URL, and that the file is published there")),
        }
    }

    /// Gives the body of a successful answer to `sink`.
    pub fn send(&self, sink: Sink) -> Result<Option<Refusal>> {
        let mut command = process::command("curl");
        command.args(["--disable", "--config", "-"]).envs(self.environment);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut curl = command.spawn().map_err(|error| process::not_started(&command, &error))?;
        let sent = curl.stdin.take().map_or(Ok(()), |mut input| input.write_all(self.configuration().as_bytes()));
        let outcome = sent.doing("write to", "curl").and_then(|()| match curl.stdout.take() {
            Some(output) => self.receive(&mut BufReader::with_capacity(128 << 10, output), sink),
            None => Ok(None),
        });
        let is_settled = !matches!(outcome, Ok(None | Some(None)));
        if is_settled {
            let _ = curl.kill();
        }
        let ended = curl.wait_with_output().doing("wait for", "curl")?;
        match outcome? {
            Some(refusal) if is_settled || ended.status.success() => Ok(refusal),
            _ => Err(self.transport_fault(ended.status.code(), &String::from_utf8_lossy(&ended.stderr))),
        }
    }

    fn configuration(&self) -> String {
        let stall = self.wait_limit.time_out(STALL).as_secs().to_string();
        let mut text =
            "silent\nshow-error\ngloboff\nlocation\ninclude\nno-buffer\nsuppress-connect-headers\n".to_owned();
        let usual = [
            ("url", self.url),
            ("proto", "=http,https"),
            ("connect-timeout", &stall),
            ("speed-time", &stall),
            ("speed-limit", "100"),
        ];
        for (name, value) in usual.into_iter().chain(self.settings.iter().map(|(name, value)| (*name, &**value))) {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r");
            text += &format!("{name} = \"{value}\"\n");
        }
        text
    }

    /// `None` when no final answer came, and curl must say why.
    fn receive(&self, output: &mut impl BufRead, sink: Sink) -> Result<Option<Option<Refusal>>> {
        let head = loop {
            match Head::read(output).doing("read from", "curl")? {
                None => return Ok(None),
                Some(head) if head.is_interim() => {}
                Some(head) => break head,
            }
        };
        if !(200..300).contains(&head.status) {
            let mut body = Vec::new();
            output.take(LARGEST_ERROR).read_to_end(&mut body).doing("read from", "curl")?;
            return Ok(Some(Some(Refusal { status: head.status, retry_after: head.retry_after(), body })));
        }
        match head.field("content-length").and_then(|length| length.parse::<u64>().ok()) {
            Some(length) if length > self.limit => return Err(self.too_large(self.limit)),
            Some(_) => self.pour(output, None, self.limit, sink)?,
            None => self.pour(output, Some(LONGEST_UNSIZED_TRANSFER), self.limit.min(LARGEST_UNSIZED_BODY), sink)?,
        }
        Ok(Some(None))
    }

    fn pour(&self, body: &mut dyn Read, longest: Option<Duration>, limit: u64, sink: Sink) -> Result<()> {
        let mut buffer = vec![0; 128 << 10];
        let started = Instant::now();
        let mut told = Instant::now();
        let mut total = 0;
        loop {
            let length = body.read(&mut buffer).doing("read", shown(self.url))?;
            total += length as u64;
            if length == 0 {
                return Ok(());
            } else if total > limit {
                return Err(self.too_large(limit));
            } else if longest.is_some_and(|longest| started.elapsed() > longest) {
                let cause = format!("{} states no length and does not end", shown(self.url));
                return Err(BootError::passing(cause, "check the URL"));
            } else if told.elapsed() > PROGRESS {
                say(format_args!("{}: {} MiB so far", shown(self.url), total >> 20));
                told = Instant::now();
            }
            sink(&buffer[..length])?;
        }
    }

    fn too_large(&self, limit: u64) -> BootError {
        let cause = format!("{} is too large or does not end: the limit is {} MiB", shown(self.url), limit >> 20);
        BootError::lasting(cause, "check that the URL names the right file")
    }

    fn transport_fault(&self, code: Option<i32>, messages: &str) -> BootError {
        let message = messages.lines().find(|line| line.starts_with("curl: (")).unwrap_or(messages.trim());
        let is_about_time = ["not yet valid", "expired"].iter().any(|mark| message.contains(mark));
        let (meaning, help) = match code {
            Some(1 | 3) => ("the URL is not one to follow", "use an http, https or file URL"),
            Some(5 | 6) => ("the name does not resolve", "check the node's DNS and the name"),
            Some(7) => ("the connection was refused or has no route", "check the network, the proxy and the server"),
            Some(18) => ("the body was cut short", "check the server, and any proxy on the way"),
            Some(28) => ("the transfer stalled and timed out", "check the network, its MTU and the server"),
            Some(47) => ("there are too many redirects", "use the address that they lead to"),
            Some(60) if is_about_time => {
                ("the certificate is not valid at this time", "check the node's clock with `timedatectl`")
            }
            Some(60) => ("the certificate is not trusted", "check the server's name and CA, and the node's clock"),
            Some(77) => ("the CA file cannot be used", "check that it exists and holds a PEM certificate"),
            _ => ("the transfer failed", "check the network, the proxy and the server"),
        };
        let cause = format!("{}: {meaning}\n{message}", shown(self.url));
        BootError::passing(cause, help).final_if(matches!(code, Some(1 | 3)))
    }
}

/// The file that a `file://` URL names.
fn local_path(url: &str) -> Option<PathBuf> {
    let rest = url.strip_prefix("file://")?;
    let mut pieces = rest.strip_prefix("localhost").unwrap_or(rest).split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend("%".bytes().chain(piece.bytes())),
        }
    }
    Some(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into())
}

struct Head {
    status: u16,
    lines: Vec<String>,
}

impl Head {
    fn read(output: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut lines: Vec<String> = Vec::new();
        for line in output.take(LARGEST_HEAD).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).trim().to_owned();
            if line.is_empty() {
                let status = lines.first().and_then(|first| first.split(' ').nth(1)?.parse().ok());
                return Ok(status.map(|status| Self { status, lines }));
            }
            lines.push(line);
        }
        Ok(None)
    }

    fn field(&self, name: &str) -> Option<&str> {
        let mut fields = self.lines.iter().filter_map(|line| line.split_once(':'));
        fields.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// Whether curl goes on to another answer.
    fn is_interim(&self) -> bool {
        self.status < 200 || (300..400).contains(&self.status) && self.field("location").is_some()
    }

    /// A date is measured against the server's own clock, since the node's may be wrong.
    fn retry_after(&self) -> Option<Duration> {
        let asked = self.field("retry-after")?;
        let until_date = || calendar::parse_http(asked)?.checked_sub(calendar::parse_http(self.field("date")?)?);
        asked.parse().ok().map(Duration::from_secs).or_else(until_date)
    }
}
