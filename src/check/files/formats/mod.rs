//! Each format, read as its program reads it. Places are those in the text itself.

mod apt;
mod cron;
mod data;
mod fstab;
mod kernel;
mod kubernetes;
mod network;
mod nft;
mod parse;
mod sshd;
mod sudoers;
mod wireguard;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use self::parse::Parse;
use super::holes::STAND_IN;
use super::table::Reader;
use crate::diagnostic::{Report, Span};
use crate::secrets::inline::url_holds_password;
use crate::source::{Tree, limits};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    /// Only its name and mode are judged.
    Unread,
    AptConf,
    AptList,
    AptPreferences,
    AptSources,
    Containerd,
    Cron,
    Docker,
    Fstab,
    Json,
    K3s,
    Keyfile,
    Kubelet,
    KubeletArguments,
    Modprobe,
    Modules,
    Netdev,
    Netplan,
    Networkd,
    NetworkdDropIn,
    Nft,
    /// It may be included anywhere in a ruleset.
    NftPart,
    Objects,
    Registries,
    RegistryHosts,
    ResolvConf,
    Resolved,
    /// Objects, of which only the Secrets are looked at.
    Secrets,
    Sshd,
    StaticPod,
    Sudoers,
    Sysctl,
    WireGuard,
    Yaml,
}

/// What a text says, and what is wrong with it.
#[derive(Default)]
pub struct Reading {
    pub findings: Report,
    pub settings: Vec<Setting>,
    pub documents: Vec<Tree>,
    /// No diagnostic may quote its lines.
    pub may_hold_secret: bool,
    stand_ins: Vec<Span>,
}

/// A setting that other rules ask for. Each format says which it gives.
#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub span: Span,
}

impl Setting {
    /// Whether its value is known before the node boots.
    pub fn is_known(&self) -> bool {
        !self.value.contains(STAND_IN)
    }
}

impl Reading {
    pub fn is_stand_in(&self, span: Span) -> bool {
        let first = self.stand_ins.partition_point(|it| (it.line, it.end_column) <= (span.line, span.column));
        self.stand_ins.get(first).is_some_and(|it| it.line == span.line && span.holds(*it) || it.holds(span))
    }
}

impl Format {
    /// Some folders hold two formats.
    pub fn of_file(self, path: &str) -> Self {
        match self {
            Self::AptList if path.ends_with(".sources") => Self::AptSources,
            Self::Networkd if path.ends_with(".netdev") => Self::Netdev,
            other => other,
        }
    }

    /// Whether more lines can follow any whole file.
    pub fn is_lines(self) -> bool {
        use Format::*;
        matches!(self, AptConf | AptList | Cron | Fstab | Modprobe | Modules | ResolvConf | Sshd | Sudoers | Sysctl)
    }

    fn is_yaml(self) -> bool {
        use Format::*;
        matches!(self, K3s | Kubelet | Netplan | Objects | Registries | Secrets | StaticPod | Yaml)
    }

    fn takes_byte_order_mark(self) -> bool {
        use Format::*;
        self.is_yaml()
            || matches!(self, Containerd | Docker | Netdev | Networkd | NetworkdDropIn | RegistryHosts | Resolved)
    }

    fn takes_crlf(self) -> bool {
        !matches!(self, Self::Cron | Self::Modprobe | Self::Nft | Self::NftPart | Self::ResolvConf)
    }

    fn read(self, parse: &mut Parse<'_>) {
        match self {
            Self::Unread => {}
            Self::AptConf => apt::conf(parse),
            Self::AptList => apt::list(parse),
            Self::AptPreferences => apt::preferences(parse),
            Self::AptSources => apt::sources(parse),
            Self::Containerd => data::containerd(parse),
            Self::Cron => cron::read(parse),
            Self::Docker => data::docker(parse),
            Self::Fstab => fstab::read(parse),
            Self::Json => drop(data::is_json(parse)),
            Self::K3s | Self::Kubelet | Self::Yaml => data::yaml_map(parse),
            Self::Keyfile => network::keyfile(parse),
            Self::KubeletArguments => kubernetes::arguments(parse),
            Self::Modprobe => kernel::modprobe(parse),
            Self::Modules => kernel::modules(parse),
            Self::Netdev | Self::Networkd | Self::NetworkdDropIn => network::networkd(parse, self),
            Self::Netplan => network::netplan(parse),
            Self::Nft | Self::NftPart => nft::read(parse, self == Self::Nft),
            Self::Objects => kubernetes::objects(parse),
            Self::Registries => data::registries(parse),
            Self::RegistryHosts => data::registry_hosts(parse),
            Self::ResolvConf => network::resolv_conf(parse),
            Self::Resolved => network::resolved(parse),
            Self::Secrets => kubernetes::secrets(parse),
            Self::Sshd => sshd::read(parse),
            Self::StaticPod => kubernetes::static_pod(parse),
            Self::Sudoers => sudoers::read(parse),
            Self::Sysctl => kernel::sysctl(parse),
            Self::WireGuard => wireguard::read(parse),
        }
    }
}

/// Shared texts come with the first nodes, so later ones are mostly a single node's own.
const MOST_KEPT: usize = 1024;

type Question = (&'static str, Format, Arc<[u8]>);
type Answer = Arc<OnceLock<Arc<Reading>>>;

/// Reads a text once, however many nodes have it.
pub fn read(reader: &'static Reader, format: Format, bytes: &Arc<[u8]>) -> Arc<Reading> {
    static READ: LazyLock<Mutex<HashMap<Question, Answer>>> = LazyLock::new(Mutex::default);
    let limit = if format.is_yaml() { limits::TEXT_FILE_BYTES } else { limits::CHECKED_FILE_BYTES };
    if format == Format::Unread || bytes.len() as u64 > limit {
        return Arc::default();
    }
    let question = (reader.program, format, bytes.clone());
    let answer = {
        let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
        match read.len() {
            ..MOST_KEPT => read.entry(question).or_default().clone(),
            _ => read.get(&question).cloned().unwrap_or_default(),
        }
    };
    answer.get_or_init(|| Arc::new(read_bytes(reader, format, bytes))).clone()
}

fn read_bytes(reader: &'static Reader, format: Format, bytes: &[u8]) -> Reading {
    let is_utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
    let saved =
        if is_utf16 { crate::source::decode(bytes).unwrap_or_default().into() } else { String::from_utf8_lossy(bytes) };
    let text = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut parse = Parse::new(reader, &text);
    let (program, start) = (reader.program, &text[..0]);
    if is_utf16 && !format.is_yaml() && format != Format::Docker {
        parse.fault(start, format!("{program} cannot read UTF-16"), "save it as UTF-8");
    } else if saved.starts_with('\u{feff}') && !format.takes_byte_order_mark() {
        parse.fault(start, format!("{program} takes the byte order mark for text"), "save it as UTF-8 without one");
    } else if saved.contains("\r\n") && !format.takes_crlf() {
        parse.fault(start, format!("{program} does not take CRLF line ends"), "save it with LF line ends");
    }
    format.read(&mut parse);
    // A value on a line of its own may bring any number of lines.
    if format != Format::Secrets && text.lines().any(|line| line.trim() == STAND_IN) {
        parse.out.findings = Report::default();
    }
    let stand_ins = text.match_indices(STAND_IN).take(MOST_KEPT).map(|(_, piece)| parse.span(piece)).collect();
    let may_hold_secret = parse.out.may_hold_secret || text.lines().any(may_hold_secret);
    Reading { stand_ins, may_hold_secret, ..parse.out }
}

fn may_hold_secret(line: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["key", "password", "passwd", "psk", "secret", "token", "auth", "authorization", "private"];
    let names_one = |(at, _): (usize, &str)| {
        let name = line[..at].trim_end_matches([' ', '\t', '"', '\'']).as_bytes();
        let ends_in = |end: &&str| name[name.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes());
        ENDINGS.iter().any(ends_in) && !line[at + 1..].trim_start_matches([' ', '"', '\'']).starts_with(STAND_IN)
    };
    line.match_indices([':', '=']).any(names_one) || line.split_whitespace().any(url_holds_password)
}
