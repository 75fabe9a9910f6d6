//! Whether a unit's user can reach the files and folders that the unit names.

use std::collections::BTreeSet;

use super::codes::FILE_PRIVATE;
use super::unit::{Found, Unit};
use crate::blueprint::{AtPath, Compiled, mentions};
use crate::bundle::{Mode, Owner, path_below};
use crate::diagnostic::{Report, Span};

const READ: u32 = 0o4;
const ENTER: u32 = 0o1;

/// systemd gives the unit's user the folders that these name.
const GIVEN_FOLDERS: [(&str, &str); 4] = [
    ("StateDirectory", "/var/lib"),
    ("CacheDirectory", "/var/cache"),
    ("LogsDirectory", "/var/log"),
    ("RuntimeDirectory", "/run"),
];

struct Visitor<'a> {
    compiled: &'a Compiled<'a>,
    unit: &'a Unit<'a>,
    user: &'a str,
}

pub fn check(compiled: &Compiled<'_>, unit: &Unit, report: &mut Report) {
    let Some(user) = unit.last("User") else { return };
    let is_exempt = unit.all("AmbientCapabilities").any(|found| found.value.contains("CAP_DAC_"))
        || ["RootDirectory", "RootImage", "PermissionsStartOnly"].iter().any(|key| unit.has(key));
    // A number or a specifier may stand for any account.
    if is_exempt || user.value == "root" || user.value.contains('%') || user.value.parse::<u32>().is_ok() {
        return;
    }
    let visitor = Visitor { compiled, unit, user: &user.setting.value };
    let mut seen = BTreeSet::new();
    for found in unit.settings.iter().filter(|found| is_used_by_the_user(found)) {
        let paths = mentions::words(&found.value).map(|word| word.trim_start_matches(['-', '@']));
        for (at, path) in paths.enumerate().filter(|(_, path)| path.starts_with('/')) {
            let barred = match found.key {
                "WorkingDirectory" => visitor.closed_folder(&format!("{path}/*")),
                // A program need not be readable, and its own mode has a rule of its own.
                key if key.starts_with("Exec") && at == 0 => visitor.closed_folder(path),
                _ => visitor.closed_folder(path).or_else(|| visitor.closed_file(path)),
            };
            if let Some((span, message, help)) = barred.filter(|(_, message, _)| seen.insert(message.clone())) {
                report.add(FILE_PRIVATE, span, message, help).also(user.span(), "the service's user");
            }
        }
    }
}

fn is_used_by_the_user(found: &Found) -> bool {
    let is_privileged = found.value.trim_start_matches(['-', '@', ':']).starts_with(['+', '!']);
    match found.key {
        "Environment" => true,
        "WorkingDirectory" => !found.value.starts_with('-'),
        key => key.starts_with("ExecSt") && !is_privileged,
    }
}

impl Visitor<'_> {
    fn may_be_in(&self, group: &str) -> bool {
        let declared = self.compiled.node.user(self.user);
        // The groups of an account that the image or a package brings are not known.
        let by_account = declared.map_or(group != "root", |user| user.groups.iter().any(|own| ***own == *group));
        by_account
            || group == self.user
            || self.unit.mentions(&["Group", "SupplementaryGroups"]).any(|it| it.item.text == group)
    }

    fn may(&self, access: u32, mode: Mode, owner: &Owner) -> bool {
        let shift = match owner.user.as_deref() {
            Some(user) if user == self.user => 6,
            _ if mode.bits() >> 3 & access != 0 && self.may_be_in(owner.group.as_deref().unwrap_or("root")) => 3,
            _ => 0,
        };
        mode.bits() >> shift & access != 0
    }

    fn is_given(&self, folder: &str) -> bool {
        GIVEN_FOLDERS.iter().any(|(key, base)| {
            let mut names = self.unit.all(key).flat_map(|found| found.setting.value.split_whitespace());
            names.any(|name| crate::bundle::is_within(folder, &format!("{base}/{name}")))
        })
    }

    fn closed_folder(&self, path: &str) -> Option<(Span, String, String)> {
        let (node, user) = (&self.compiled.node, self.user);
        let real = node.real_path(path);
        let is_above = |folder: &str| path_below(&real, &node.real_path(folder)).is_some();
        let mut stated = Vec::new();
        for (folder, span) in self.compiled.directories_above(&real) {
            if !self.may(ENTER, folder.mode, &folder.owner) && !self.is_given(&folder.path) {
                let message = format!("{} has mode {}, so {user} cannot enter it", folder.path, folder.mode);
                return Some((span, message, format!("add `owner: {user}`, or use mode 0755")));
            }
            stated.push(&folder.path);
        }
        // Most systems close a home to other users.
        let residents: BTreeSet<&str> = node.residents_around(&real).collect();
        let people = residents.into_iter().filter(|name| node.user(name).is_some_and(|user| !user.system));
        let mut others = people.chain(node.default_user()).chain(["root"]).filter(|other| *other != user);
        let other = others.find(|other| {
            let home = node.home_of(other);
            let is_private = *other == "root" || node.system().accounts.user(other).is_none();
            is_private && is_above(&home) && !stated.contains(&&home) && home != node.home_of(user)
        })?;
        let message = format!("{} is {other}'s home, which {user} cannot enter", node.home_of(other));
        Some((self.unit.span, message, "keep what a service needs under /etc, /opt or /var/lib".to_owned()))
    }

    fn closed_file(&self, path: &str) -> Option<(Span, String, String)> {
        let AtPath::File { mode, owner, origin, .. } = self.compiled.entry(path)? else { return None };
        let message = || format!("{path} has mode {mode}, so {} cannot read it", self.user);
        (!self.may(READ, mode, owner)).then(|| (origin, message(), format!("add `owner: {}`", self.user)))
    }
}
