//! The lowest format that can express a plan.
//!
//! An image keeps its executor for months, so a plan claims no newer format than it needs. Every pattern here is
//! exhaustive: a new field, kind or variant does not compile until it has an answer, which for a field is its new format
//! when it is set, and `FIRST_FORMAT` when it is left out.

use super::{
    Action, Arch, Check, Directory, Edit, EditLines, Encoding, Exec, FIRST_FORMAT, Family, Fetch, Filesystem,
    FilesystemType, Hole, Link, Member, OpenBao, Owner, PackageManager, Packages, Part, Pin, Plan, Render, Repeat,
    Source, Step, Task, Template, Transform, Units, Unpack, User,
};

/// A part of a plan.
pub trait Format {
    /// The lowest format that can express it.
    fn format(&self) -> u32;
}

/// The lowest format that can express all of these.
fn of_all<'a, T: Format + 'a>(parts: impl IntoIterator<Item = &'a T>) -> u32 {
    parts.into_iter().map(T::format).max().unwrap_or(FIRST_FORMAT)
}

impl Plan {
    pub fn with_lowest_format(self) -> Self {
        let Self { format: _, cluster: _, node: _, selinux: _, environment, files, holes, openbao, tasks } = &self;
        let of_values = of_all(environment.values()).max(of_all(holes.values())).max(of_all(openbao));
        Self { format: of_values.max(of_all(files.values())).max(of_all(tasks.values())), ..self }
    }
}

impl Format for Member {
    fn format(&self) -> u32 {
        let Self { mode: _, sha256: _ } = self;
        FIRST_FORMAT
    }
}

impl Format for Task {
    fn format(&self) -> u32 {
        let Self { unit: _, steps } = self;
        of_all(steps)
    }
}

impl Format for Step {
    fn format(&self) -> u32 {
        let Self { name: _, repeat, watch: _, image: _, action } = self;
        let of_repeat = match repeat {
            Repeat::OnChange | Repeat::Never | Repeat::Always => FIRST_FORMAT,
        };
        of_repeat.max(action.format()).max(of_all(action.templates()))
    }
}

impl Format for Action {
    fn format(&self) -> u32 {
        match self {
            Self::User(User { name: _, system: _, uid: _, home: _, shell: _, groups: _, ssh_keys: _ })
            | Self::Link(Link { path: _, target: _ })
            | Self::Exec(Exec {
                command: _,
                environment: _,
                unless: _,
                recover: _,
                retries: _,
                forever: _,
                optional: _,
            })
            | Self::Packages(Packages { manager: PackageManager::Apt | PackageManager::Dnf, install: _ })
            | Self::Filesystem(Filesystem { device: _, format: FilesystemType::Ext4 | FilesystemType::Xfs })
            | Self::Units(Units { mask: _, disable: _, enable: _, start: _, wait: _, restart: _ }) => FIRST_FORMAT,
            Self::Directory(Directory { path: _, mode: _, owner })
            | Self::Render(Render { path: _, mode: _, owner }) => owner.format(),
            Self::Fetch(Fetch { path: _, pins, mode: _, owner, unpack: None | Some(Unpack { strip: _ }) }) => {
                of_all(pins).max(owner.format())
            }
            Self::EditLines(EditLines { path: _, edits }) => of_all(&**edits),
        }
    }
}

impl Format for Owner {
    fn format(&self) -> u32 {
        let Self { user: _, group: _ } = self;
        FIRST_FORMAT
    }
}

impl Format for Pin {
    fn format(&self) -> u32 {
        let Self { arch: None | Some(Arch::X86_64 | Arch::Aarch64), url: _, sha256: _ } = self;
        FIRST_FORMAT
    }
}

impl Format for Edit {
    fn format(&self) -> u32 {
        match self {
            Self::Set { prefix: _, line: _ } | Self::CommentOut { field: _, equals: _ } => FIRST_FORMAT,
        }
    }
}

impl Format for Hole {
    fn format(&self) -> u32 {
        let Self { source, secret: _, transforms, check } = self;
        source.format().max(of_all(transforms)).max(of_all(check))
    }
}

impl Format for Source {
    fn format(&self) -> u32 {
        match self {
            Self::File(_)
            | Self::Credential(_)
            | Self::HostName
            | Self::Address { family: Family::Ipv4 | Family::Ipv6, range: _ } => FIRST_FORMAT,
            Self::Command(words) => of_all(words),
            Self::Openbao { mount, path, field: _ } => of_all([mount, path]),
            Self::Text(text) => text.format(),
        }
    }
}

impl Format for Transform {
    fn format(&self) -> u32 {
        match self {
            Self::Trim
            | Self::StripWhitespace
            | Self::StripNewlines
            | Self::Lowercase
            | Self::JsonField(_)
            | Self::EnvField(_)
            | Self::OfFamily(_)
            | Self::CertificateHash
            | Self::Gzip
            | Self::Base64 => FIRST_FORMAT,
            Self::UnlessPrefixed { prefix: _, prepend } => prepend.format(),
        }
    }
}

impl Format for Check {
    fn format(&self) -> u32 {
        match self {
            Self::Range(_)
            | Self::Address(_)
            | Self::Port
            | Self::Name
            | Self::Label
            | Self::Token
            | Self::Ticket
            | Self::Certificate => FIRST_FORMAT,
        }
    }
}

impl Format for OpenBao {
    fn format(&self) -> u32 {
        let Self { address, ca: _, namespace, mount, role, jwt } = self;
        of_all([address, mount, role]).max(of_all(namespace)).max(jwt.format())
    }
}

impl Format for Template {
    fn format(&self) -> u32 {
        of_all(self.parts())
    }
}

impl Format for Part {
    fn format(&self) -> u32 {
        match self {
            Self::Literal(_) | Self::Hole(_, Encoding::Raw | Encoding::Json | Encoding::Env) => FIRST_FORMAT,
        }
    }
}
