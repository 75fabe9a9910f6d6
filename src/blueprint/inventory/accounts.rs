//! The users and groups that a node will have.

use std::collections::BTreeMap;

use crate::blueprint::{Compiled, Content};
use crate::bundle::{AbsPath, folders_above, path_below};
use crate::manifest::{AccountName, User};
use crate::profile::stock;
use crate::resolve::Node;
use crate::source::Tree;

const SYSUSERS_FOLDERS: [&str; 4] =
    ["/etc/sysusers.d", "/usr/local/lib/sysusers.d", "/usr/lib/sysusers.d", "/lib/sysusers.d"];

#[derive(Clone, Copy, PartialEq)]
pub enum AccountKind {
    User,
    Group,
}

impl AccountKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Group => "group",
        }
    }
}

pub fn is_sysusers_file(path: &str) -> bool {
    path.ends_with(".conf") && SYSUSERS_FOLDERS.iter().any(|folder| path_below(path, folder).is_some())
}

/// The accounts that a line of a sysusers file makes.
fn made_by_sysusers(line: &str, kind: AccountKind) -> Option<&str> {
    let mut words = line.split_ascii_whitespace().map(|word| word.trim_matches('"'));
    match (words.next()?, kind) {
        ("u" | "u!", _) | ("g", AccountKind::Group) | ("m", AccountKind::User) => words.next(),
        ("m", AccountKind::Group) => words.nth(1),
        _ => None,
    }
}

/// The names in one of cloud-init's or Ignition's lists of accounts, in any of their forms.
fn names_in(list: &Tree) -> Vec<&str> {
    match (list.as_str(), list.get("name")) {
        (Some(text), _) => text.split(',').map(str::trim).collect(),
        (_, Some(name)) => names_in(name),
        _ => {
            let keys = list.entries().iter().filter_map(|entry| entry.key.as_str());
            keys.chain(list.items().iter().flat_map(names_in)).collect()
        }
    }
}

impl Node<'_> {
    fn raw_accounts(&self, list: &str) -> impl Iterator<Item = &Tree> {
        let cloud_init = self.settings.cloud_init.as_ref().and_then(|raw| raw.0.get(list));
        cloud_init.into_iter().chain(self.settings.ignition.as_ref().and_then(|raw| raw.0.get_in(["passwd", list])))
    }

    /// The account that the cloud image makes for its owner, unless raw settings do without it.
    pub fn default_user(&self) -> Option<&str> {
        let raw = |keys: &[&str]| self.settings.cloud_init.as_ref()?.0.get_in(keys.iter().copied());
        if let Some(renamed) = raw(&["user"]).or(raw(&["system_info", "default_user"]))
            && let Some(name) = renamed.get("name").unwrap_or(renamed).as_str()
        {
            return Some(name);
        }
        let is_kept = raw(&["users"]).is_none_or(|users| names_in(users).contains(&"default"));
        is_kept.then(|| self.system().default_user_on(self.platform_choice()))
    }

    /// The entry of `users` with this name.
    pub fn user(&self, name: &str) -> Option<&User> {
        self.settings.users.get(&name.parse::<AccountName>().ok()?)
    }

    /// The entries of `users` in whose home a real path lies.
    pub fn residents_around<'s>(&'s self, real: &'s str) -> impl Iterator<Item = &'s str> {
        let by_home = self.residents.get_or_init(|| {
            let mut by_home = BTreeMap::<_, Vec<_>>::new();
            for name in self.settings.users.keys() {
                by_home.entry(self.real_path(&self.home_of(name))).or_default().push(name.value.clone());
            }
            by_home
        });
        folders_above(real).filter_map(|folder| by_home.get(folder)).flatten().map(|name| &**name)
    }

    /// The home of a user of the manifest or of the image.
    pub fn home_of(&self, name: &str) -> AbsPath {
        let written = self.user(name).and_then(|user| user.home.clone());
        let stock = || self.system().accounts.user(name)?.home.parse().ok();
        written.or_else(stock).unwrap_or_else(|| AbsPath::known(format!("/home/{name}")))
    }
}

impl Compiled<'_> {
    /// The users, or the groups, that are known by name.
    pub fn accounts(&self, kind: AccountKind) -> Vec<&str> {
        let node = &self.node;
        let (settings, stock) = (&node.settings, node.system().accounts);
        let mut names: Vec<&str> = settings.provided.users.iter().map(|name| &***name).collect();
        // A user who is made gets a group of the same name. Not every stock user has one.
        names.extend(settings.users.keys().map(|name| &***name).filter(|name| stock.user(name).is_none()));
        names.extend(node.default_user().into_iter().chain(node.raw_accounts("users").flat_map(names_in)));
        for (_, file) in self.blueprint.files.iter().filter(|(path, _)| is_sysusers_file(path)) {
            let Content::Bytes(bytes) = &file.content else { continue };
            let lines = std::str::from_utf8(bytes).unwrap_or_default().lines();
            names.extend(lines.filter_map(|line| made_by_sysusers(line, kind)));
        }
        match kind {
            AccountKind::User => names.extend(stock.users().map(|user| -> &str { user.name })),
            AccountKind::Group => {
                names.extend(stock.groups().map(|name| -> &str { name }));
                names.extend(settings.users.values().flat_map(|user| &user.groups).map(|name| &***name));
                names.extend(node.raw_accounts("groups").flat_map(names_in));
                let of_users = node.raw_accounts("users").flat_map(Tree::items).filter_map(|user| user.get("groups"));
                names.extend(of_users.flat_map(names_in));
            }
        }
        names
    }

    /// Whether the node has this account by the time that files are written.
    pub fn has_account(&self, kind: AccountKind, name: &str) -> bool {
        let is_unread = || self.lists("users", name) && self.node.user(name).is_none();
        let known = || {
            let of_kind = || self.accounts(kind).into_iter().map(str::to_owned).collect();
            self.accounts[kind as usize].get_or_init(of_kind)
        };
        let is_possible = kind == AccountKind::Group || !stock::PACKAGED_GROUPS.contains(&name);
        name == "root"
            || name.parse::<u32>().is_ok()
            || known().contains(name)
            || is_unread()
            || is_possible && (name.starts_with("systemd-") || self.package_may_bring(name))
    }

    /// Whether it may have it by the time that units start, which is after commands have run.
    pub fn may_get_account(&self, kind: AccountKind, name: &str) -> bool {
        let has_tool = || ["useradd", "adduser", "groupadd", "addgroup"].iter().any(|tool| self.is_scripted(tool));
        self.has_account(kind, name) || (has_tool() && self.is_scripted(name))
    }

    /// What to do about an account that the node lacks.
    pub fn account_help(&self, kind: AccountKind, name: &str) -> String {
        const VOUCH: &str = "if the image or a package brings it, list it under `provided.users`";
        let system = self.node.system();
        match (kind, crate::diagnostic::closest(name, self.accounts(kind))) {
            (AccountKind::User, _) if self.has_account(AccountKind::Group, name) => {
                format!("`{name}` is only a group: give it as the group, or add a user of that name under `users`")
            }
            (AccountKind::Group, _) if crate::profile::is_group_of_administrators(name) => {
                format!("{} calls that group `{}`", system.title, system.accounts.administrators[0])
            }
            (_, Some(likely)) => format!("did you mean `{likely}`?"),
            (AccountKind::User, None) => format!("add it under `users` or, {VOUCH}"),
            (AccountKind::Group, None) => format!("add it to a user's `groups` or, {VOUCH}"),
        }
    }
}
