//! Values that are checked once, when they are made.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::path_below;

/// Bytes in a path.
pub const LONGEST_PATH: usize = 4000;

/// Why a text is not a valid value, and what to write instead.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    pub cause: String,
    pub fix: String,
}

impl Invalid {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }
}

impl fmt::Display for Invalid {
    /// The fix is on a line of its own, so that it can be told apart after passing through serde.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.cause, self.fix)
    }
}

impl std::error::Error for Invalid {}

/// Makes a type with `FromStr<Err = Invalid>` and `Display` a string in serde and in JSON Schema.
macro_rules! string_form {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        #[cfg(feature = "compiler")]
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    };
}
pub(crate) use string_form;

/// Declares a shared string that `$check`, a `fn(&str) -> Result<(), Invalid>`, has accepted.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(std::sync::Arc<str>);

        impl std::str::FromStr for $name {
            type Err = $crate::bundle::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let check: fn(&str) -> Result<(), Self::Err> = $check;
                check(text).map(|()| Self(text.into()))
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        $crate::bundle::string_form!($name);
    };
}
pub(crate) use checked_string;

checked_string!(
    /// A path on the node, in its one normal form: absolute, with no `.`, `..` or empty part.
    AbsPath,
    check_path
);

fn check_path(text: &str) -> Result<(), Invalid> {
    let invalid = |cause: &str, fix: &str| Err(Invalid::new(format!("the path {text:?} {cause}"), fix));
    let Some(relative) = text.strip_prefix('/') else {
        return invalid("is not absolute", &format!("a path on the node starts with /: write \"/{text}\""));
    };
    if text.chars().any(char::is_control) {
        return invalid("holds a control character", "remove it");
    }
    // Room is left for the template folder and for a temporary name.
    let parts = || relative.as_bytes().split(|byte| *byte == b'/');
    if text.len() > LONGEST_PATH || text.len() > 255 && parts().any(|part| part.len() > 255) {
        return invalid("is too long", "keep each part within 255 bytes and the whole within 4,000");
    }
    if parts().any(|part| matches!(part, b"." | b"..")) {
        return invalid("holds `.` or `..`, which hides where it leads", "write the path that it stands for");
    }
    if parts().any(<[u8]>::is_empty) {
        return invalid("has an empty part", "name something below /, with no doubled or final slash");
    }
    Ok(())
}

impl AbsPath {
    /// A path that the program itself spells, from constants and checked names.
    #[cfg(feature = "compiler")]
    pub fn known(text: impl AsRef<str>) -> Self {
        debug_assert_eq!(check_path(text.as_ref()), Ok(()));
        Self(text.as_ref().into())
    }

    /// The path without its leading slash, as an archive names it.
    #[cfg(feature = "compiler")]
    pub fn relative(&self) -> &str {
        &self.0[1..]
    }

    /// Whether the path lies strictly below `folder`.
    pub fn is_under(&self, folder: &str) -> bool {
        path_below(&self.0, folder).is_some()
    }

    /// Whether the path is `folder`, or lies below it.
    #[cfg(feature = "compiler")]
    pub fn is_within(&self, folder: &str) -> bool {
        super::is_within(self, folder)
    }

    /// Whether it lies in a `bin` or `sbin` folder, and so is taken for a program.
    #[cfg(feature = "compiler")]
    pub fn is_in_program_folder(&self) -> bool {
        matches!(self.0.rsplit('/').nth(1), Some("bin" | "sbin"))
    }
}

checked_string!(
    /// The name of a systemd unit, with its type.
    UnitName,
    check_unit_name
);

const UNIT_TYPES: [&str; 11] =
    ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice", "scope", "device"];

fn check_unit_name(text: &str) -> Result<(), Invalid> {
    let Some((stem, _)) = text.rsplit_once('.').filter(|(_, kind)| UNIT_TYPES.contains(kind)) else {
        let fix = format!("write \"{text}.service\", or end it in one of .{}", UNIT_TYPES[1..9].join(", ."));
        return Err(Invalid::new(format!("the unit name {text:?} does not end in a unit type"), fix));
    };
    let allowed = |c: char| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c);
    if stem.is_empty() || stem.starts_with('@') || text.len() > 255 || !stem.chars().all(allowed) {
        let fix = "use at most 255 letters, digits and `:-_.\\`, with `@` before an instance";
        return Err(Invalid::new(format!("systemd refuses the unit name {text:?}"), fix));
    }
    Ok(())
}

impl UnitName {
    /// A name that the program itself spells, from constants and checked names.
    #[cfg(feature = "compiler")]
    pub fn known(text: impl AsRef<str>) -> Self {
        debug_assert_eq!(check_unit_name(text.as_ref()), Ok(()));
        Self(text.as_ref().into())
    }

    /// The unit that mounts `path`, unless its name would be too long.
    #[cfg(feature = "compiler")]
    pub fn of_mount(path: &AbsPath) -> Option<Self> {
        format!("{}.mount", escape_path(path)).parse().ok()
    }

    /// `service`, `timer` and so on.
    pub fn kind(&self) -> &str {
        self.0.rsplit_once('.').map_or("", |(_, kind)| kind)
    }

    /// Restarting a mount or a target would take down all that needs it.
    pub fn can_restart(&self) -> bool {
        ["service", "socket", "timer", "path"].contains(&self.kind())
    }

    /// Whether this is a template such as `getty@.service`, which cannot be started.
    #[cfg(feature = "compiler")]
    pub fn is_template(&self) -> bool {
        self.0.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with('@'))
    }
}

/// What `systemd-escape --path` makes of a path.
#[cfg(feature = "compiler")]
pub fn escape_path(path: &str) -> String {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let escape = |(at, byte): (usize, u8)| match byte {
        b'/' => "-".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) || byte == b'.' && at > 0 => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    };
    if parts.is_empty() { "-".to_owned() } else { parts.join("/").bytes().enumerate().map(escape).collect() }
}

/// Permission bits, always read as octal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode(u16);

impl Mode {
    pub const FILE: Self = Self(0o644);
    #[cfg(feature = "compiler")]
    pub const PROGRAM: Self = Self(0o755);
    pub const SECRET: Self = Self(0o600);
    pub const DIRECTORY: Self = Self(0o755);
    pub const PRIVATE_DIRECTORY: Self = Self(0o700);

    /// The permission bits of a `st_mode`.
    pub fn from_bits(bits: u32) -> Self {
        Self((bits & 0o7777) as u16)
    }

    pub fn bits(self) -> u32 {
        self.0.into()
    }
}

impl FromStr for Mode {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let digits = text.strip_prefix("0o").unwrap_or(text);
        match u16::from_str_radix(digits, 8) {
            Ok(bits) if bits <= 0o7777 && !digits.starts_with('+') => Ok(Self(bits)),
            _ => Err(Invalid::new(format!("{text:?} is not a file mode"), "write octal digits, such as 0644 or 0755")),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

string_form!(Mode);

/// A SHA-256 digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sha256(pub [u8; 32]);

impl Sha256 {
    pub fn of(bytes: &[u8]) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }
}

impl FromStr for Sha256 {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fix = "copy all 64 hexadecimal digits that `sha256sum FILE` prints";
        let text = text.strip_prefix("sha256:").unwrap_or(text);
        let digits: Option<Vec<u32>> = text.chars().map(|c| c.to_digit(16)).collect();
        let digits = digits.ok_or_else(|| Invalid::new("a SHA-256 holds only hexadecimal digits", fix))?;
        if digits.len() != 64 {
            return Err(Invalid::new(format!("a SHA-256 has 64 digits, and this has {}", digits.len()), fix));
        }
        Ok(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nibble = |at: usize| self.0[at / 2] >> (4 - 4 * (at % 2)) & 15;
        let digits: [u8; 64] = std::array::from_fn(|at| b"0123456789abcdef"[usize::from(nibble(at))]);
        f.write_str(std::str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

string_form!(Sha256);

/// A processor architecture, as `uname -m` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
pub enum Arch {
    #[serde(rename = "x86_64")]
    X86_64,
    #[serde(rename = "aarch64")]
    Aarch64,
}

impl Arch {
    #[cfg(feature = "compiler")]
    pub const ALL: [Self; 2] = [Self::X86_64, Self::Aarch64];
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_always_octal() {
        for text in ["644", "0644", "0o644"] {
            assert_eq!(text.parse(), Ok(Mode::FILE), "{text}");
        }
        for text in ["+644", "17777", "648", "", "rw"] {
            assert!(text.parse::<Mode>().is_err(), "{text}");
        }
    }

    #[test]
    fn paths_have_one_form() {
        assert!("/etc/a b/c.d".parse::<AbsPath>().is_ok());
        for text in ["etc/a", "/", "/etc/", "/etc//a", "/etc/../a", "/etc/./a", "/etc/a\nb"] {
            assert!(text.parse::<AbsPath>().is_err(), "{text}");
        }
    }

    #[test]
    fn hashes_read_in_either_case_and_print_in_lower() {
        let text = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb";
        assert_eq!(Sha256::of(b"a").to_string(), text);
        assert_eq!(text.to_uppercase().parse(), Ok(Sha256::of(b"a")));
    }
}
