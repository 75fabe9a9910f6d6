//! Single values of the manifest, each parsed once.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use base64::Engine;
use ipnet::IpNet;
use serde::Deserialize;

use crate::bundle::{Invalid, Mode, checked_string, string_form};
use crate::diagnostic::Spanned;
use crate::syntax::Text;

/// Accepts 1 to `longest` characters, of which the first fits `first` and all are alphanumeric or in `symbols`.
fn word(text: &str, what: &str, longest: usize, first: fn(char) -> bool, symbols: &str) -> Result<(), Invalid> {
    let fits = |c: char| c.is_ascii_alphanumeric() || symbols.contains(c);
    if text.len() <= longest && text.starts_with(first) && text.chars().all(fits) {
        return Ok(());
    }
    let fix = format!("start with a letter, and use at most {longest} letters, digits and `{symbols}`");
    Err(Invalid::new(format!("{text:?} is not a valid {what}"), fix))
}

fn is_alphanumeric(c: char) -> bool {
    c.is_ascii_alphanumeric()
}

fn starts_identifier(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

checked_string!(
    /// A name in the manifest that also names a file: a pool, secret, fact, module, command or repository.
    Name,
    |text| word(text, "name", Name::LONGEST, is_alphanumeric, "-_.")
);

impl Name {
    pub const LONGEST: usize = 100;
}

checked_string!(
    /// A name that DNS, the kernel and Kubernetes all accept: for a cluster, a node or the prefix.
    HostName,
    |text| {
        let is_label = |label: &str| {
            let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            !label.is_empty() && label.chars().all(fits) && !label.starts_with('-') && !label.ends_with('-')
        };
        if text.len() <= 63 && text.split('.').all(is_label) {
            return Ok(());
        }
        let mended = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let rule = "use at most 63 lower-case letters and digits, with `-` or `.` between them";
        let is_mended = mended.len() <= 63 && mended.split('.').all(is_label);
        let fix = if is_mended { format!("{rule}: `{mended}`") } else { rule.to_owned() };
        Err(Invalid::new(format!("{text:?} is not a valid host name"), fix))
    }
);

checked_string!(
    /// A user or group.
    AccountName,
    |text| word(text, "user or group name", 32, starts_identifier, "-_.")
);

checked_string!(
    /// An environment variable.
    EnvName,
    |text| word(text, "variable name", 255, starts_identifier, "_")
);

checked_string!(
    /// An age public key.
    AgeRecipient,
    |text| text.parse::<age::x25519::Recipient>().map(drop).map_err(|_| {
        Invalid::new("this is no age public key", "write the `age1...` that `age-keygen -y FILE` prints")
    })
);

checked_string!(SysctlName, |text| {
    word(text.strip_prefix('-').unwrap_or(text), "sysctl", 255, is_alphanumeric, "._-/*:")
});
checked_string!(KernelModule, |text| word(text, "kernel module", 55, is_alphanumeric, "_-"));
checked_string!(PackageName, |text| word(text, "package name", 255, is_alphanumeric, "+-._:"));
checked_string!(PackageVersion, |text| word(text, "package version", 255, is_alphanumeric, "+-._:~^*"));

checked_string!(
    /// A service's name without `.service`.
    ServiceName,
    |text| match text.strip_suffix(".service") {
        Some(stem) => Err(Invalid::new("a service is named without its type", format!("write `{stem}`"))),
        None => word(text, "service name", 200, is_alphanumeric, "-_.:"),
    }
);

checked_string!(
    /// The file name of a drop-in.
    DropInName,
    |text| if text.ends_with(".conf") {
        word(text, "drop-in name", 200, is_alphanumeric, "-_.@+")
    } else {
        Err(Invalid::new("systemd reads only drop-ins that end in .conf", format!("write `{text}.conf`")))
    }
);

checked_string!(
    /// Text that must stay on its line.
    Line,
    |text| if text.chars().any(|c| c.is_control() && c != '\t') {
        Err(Invalid::new("this value holds a line break or another control character", "write it on one line"))
    } else {
        Ok(())
    }
);

checked_string!(
    /// An `http` or `https` address that holds no password.
    Url,
    |text| {
        let rest = text.strip_prefix("https://").or(text.strip_prefix("http://")).unwrap_or_default();
        let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
        if host.contains('@') {
            let fix = "publish the file where no password is needed: its hash protects it";
            return Err(Invalid::new("the URL holds a user name or password, which logs and reviews would show", fix));
        }
        if host.is_empty() || !text.chars().all(|c| c.is_ascii_graphic() && !"\"\\<>`{}|".contains(c)) {
            let fix = "write `https://host/path`, with spaces and symbols percent-encoded";
            return Err(Invalid::new(format!("{text:?} is not an http or https URL"), fix));
        }
        Ok(())
    }
);

impl Url {
    /// Its host with the port, and its path.
    pub fn parts(&self) -> (&str, &str) {
        let rest = self.split_once("://").map_or("", |(_, rest)| rest);
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        rest.split_at(rest.find('/').unwrap_or(rest.len()))
    }
}

/// Names an OpenPGP key. It prints in capitals, without spaces.
#[derive(Clone, Debug)]
pub struct Fingerprint(String);

impl FromStr for Fingerprint {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let digits = text.trim_start_matches("0x").replace(' ', "").to_ascii_uppercase();
        if [40, 64].contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Ok(Self(digits));
        }
        let fix = "write all 40 hexadecimal digits, as `gpg --show-keys FILE` prints them; a short ID can be forged";
        Err(Invalid::new(format!("{text:?} is not a key's fingerprint"), fix))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

string_form!(Fingerprint);

checked_string!(
    /// One line of `authorized_keys`.
    SshKey,
    |text| {
        let fix = "paste the whole line of the `.pub` file";
        let is_type = |word: &&str| ["ssh-", "ecdsa-", "sk-"].iter().any(|start| word.starts_with(start));
        let mut words = text.split_whitespace().skip_while(|word| !is_type(word));
        let is_one_line = !text.trim_end().contains(['\n', '\r']);
        let Some((kind, body)) = words.next().zip(words.next()).filter(|_| is_one_line) else {
            return Err(Invalid::new("this is not one OpenSSH public key", fix));
        };
        let blob = base64::engine::general_purpose::STANDARD.decode(body).unwrap_or_default();
        if !is_whole_key(kind, &blob) {
            return Err(Invalid::new(format!("the {kind} key is cut short or damaged"), fix));
        }
        Ok(())
    }
);

/// A key is a run of length-prefixed fields, of which the first repeats its type.
fn is_whole_key(kind: &str, mut blob: &[u8]) -> bool {
    let mut fields = Vec::new();
    while let Some((length, rest)) = blob.split_first_chunk::<4>() {
        let Some((field, rest)) = rest.split_at_checked(u32::from_be_bytes(*length) as usize) else { return false };
        fields.push(field);
        blob = rest;
    }
    let least = if kind == "ssh-ed25519" { 2 } else { 3 };
    blob.is_empty() && fields.len() >= least && fields[0] == kind.as_bytes()
}

/// An address range with no host bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range(pub IpNet);

impl FromStr for Range {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fix = "write an address and a prefix length, such as 10.42.0.0/16 or fd00:42::/56";
        let range: IpNet = text.parse().map_err(|_| Invalid::new(format!("{text:?} is not an address range"), fix))?;
        match range.trunc() {
            network if network == range => Ok(Self(range)),
            network => Err(Invalid::new(format!("{text} has host bits set"), format!("did you mean `{network}`?"))),
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

string_form!(Range);

/// An IPv4 or IPv6 address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub IpAddr);

impl FromStr for Address {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fix = match text.parse::<IpNet>() {
            Ok(range) => format!("leave out the prefix length: `{}`", range.addr()),
            Err(_) => "write one such as 192.0.2.10 or 2001:db8::10".to_owned(),
        };
        text.parse().map(Self).map_err(|_| Invalid::new(format!("{text:?} is not an IP address"), fix))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

string_form!(Address);

/// One of a node's `addresses`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeAddress {
    Auto,
    Fixed(Address),
}

impl FromStr for NodeAddress {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::Fixed) }
    }
}

impl fmt::Display for NodeAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Fixed(address) => address.fmt(f),
        }
    }
}

string_form!(NodeAddress);

/// A mode as the manifest gives it.
#[derive(Clone, Copy, Debug)]
pub struct WrittenMode {
    pub mode: Mode,
    /// The usual mode that these digits spell in decimal, as Ignition's JSON writes modes.
    pub if_decimal: Option<Mode>,
}

impl FromStr for WrittenMode {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const USUAL: [u32; 14] =
            [0o400, 0o440, 0o444, 0o500, 0o550, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o700, 0o750, 0o755];
        let decimal = text.parse().ok().filter(|bits| USUAL.contains(bits) && !text.starts_with('0'));
        match (text.parse::<Mode>(), decimal.map(Mode::from_bits)) {
            (Ok(mode), if_decimal) => Ok(Self { mode, if_decimal }),
            (Err(invalid), Some(meant)) => Err(Invalid { fix: format!("did you mean `{meant}`?"), ..invalid }),
            (Err(invalid), None) => Err(invalid),
        }
    }
}

impl fmt::Display for WrittenMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mode.fmt(f)
    }
}

string_form!(WrittenMode);

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Vec<Spanned<Text>>")]
#[schemars(inline, description = "")]
pub struct Command(Vec<Spanned<Text>>);

impl Command {
    /// A word that only a shell would act on, in a command that asks for none.
    pub fn shell_operator(&self) -> Option<&Spanned<Text>> {
        const OPERATORS: [&str; 8] = ["|", "||", "&&", ">", ">>", "<", "2>&1", "&"];
        let has_shell = self.0.iter().any(|word| word.as_marked() == "-c");
        self.0.iter().find(|word| OPERATORS.contains(&word.as_marked()) && !has_shell)
    }

    pub fn words(&self) -> &[Spanned<Text>] {
        &self.0
    }

    pub fn program(&self) -> Spanned<&str> {
        Spanned::new(self.0[0].as_marked(), self.0[0].span)
    }
}

impl TryFrom<Vec<Spanned<Text>>> for Command {
    type Error = Invalid;

    fn try_from(words: Vec<Spanned<Text>>) -> Result<Self, Invalid> {
        let fix = "write a list, such as `[/usr/bin/app, --flag]`, or ask for a shell: `[sh, -c, \"...\"]`";
        let cause = match words.first().map(|program| program.as_literal()) {
            None | Some(Some("")) => "the command has no program",
            Some(None) => "a command's program cannot be a boot-time value",
            Some(Some(program)) if words.len() == 1 && program.contains(char::is_whitespace) => {
                "the command is one text with spaces in it, and no shell splits it"
            }
            Some(Some(program)) if program.contains(|c: char| c.is_control() || "\"'\\".contains(c)) => {
                "the program's name holds a quote, a backslash or a control character"
            }
            Some(Some(program)) if !program.starts_with('/') && !program.starts_with(char::is_alphanumeric) => {
                "a program is an absolute path or a plain name"
            }
            Some(Some(_)) => return Ok(Self(words)),
        };
        Err(Invalid::new(cause, fix))
    }
}
