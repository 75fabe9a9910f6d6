//! What a node will have, by its bundle or by its image: the accounts and paths that rules ask about.

use super::{Compiled, Content, File};
use crate::bundle::{AbsPath, Action, Mode, Owner, Part, file_name, path_below};
use crate::diagnostic::Span;
use crate::profile::stock::{self, is_stock_program};

/// As many links as the kernel follows.
const MOST_LINKS: usize = 40;

/// What the manifest puts at a path.
pub enum AtPath<'a> {
    /// `start` is known for a file that the bundle holds.
    File {
        mode: Mode,
        owner: &'a Owner,
        start: Option<&'a [u8]>,
        origin: Span,
    },
    Directory(Span),
    /// Something is there, or may be.
    Assumed,
}

impl Compiled<'_> {
    fn actions(&self) -> impl Iterator<Item = &Action> {
        self.blueprint.steps().map(|step| &step.value.action)
    }

    /// Whether the manifest lists `key` under `section`, even if its entry has a fault and was left out.
    pub fn lists(&self, section: &str, key: &str) -> bool {
        self.node.tree.get(section).and_then(|entries| entries.get(key)).is_some_and(|entry| !entry.is_null())
    }

    pub fn package_may_bring(&self, name: &str) -> bool {
        self.actions().any(|action| match action {
            Action::Packages(packages) => packages.install.keys().any(|package| stock::may_come_with(package, name)),
            _ => false,
        })
    }

    /// Whether a command or a script names `word`, and so may be what makes it.
    pub fn is_scripted(&self, word: &str) -> bool {
        let holds = |bytes: &[u8]| std::str::from_utf8(bytes).is_ok_and(|text| text.contains(word));
        let commands =
            self.actions().filter_map(|action| if let Action::Exec(exec) = action { Some(exec) } else { None });
        let mut parts = commands.flat_map(|exec| &exec.command).flat_map(|word| word.parts());
        let mut scripts = self.blueprint.files.values().filter(|file| file.mode().bits() & 0o100 != 0);
        parts.any(|part| matches!(part, Part::Literal(bytes) if holds(bytes)))
            || scripts.any(|script| matches!(&script.content, Content::Bytes(bytes) if holds(bytes)))
    }

    /// The users and groups that the manifest makes or vouches for.
    pub fn accounts(&self) -> impl Iterator<Item = &str> {
        let users = self.actions().filter_map(|action| if let Action::User(user) = action { Some(user) } else { None });
        let made = users.flat_map(|user| [&user.name].into_iter().chain(&user.groups)).map(String::as_str);
        made.chain(self.node.settings.provided.users.iter().map(|name| &***name))
    }

    /// Whether the node has this user or group by the time that files are written.
    pub fn has_account(&self, name: &str) -> bool {
        name.starts_with("systemd-")
            || name.parse::<u32>().is_ok()
            || self.node.system().stock_accounts().any(|known| known == name)
            || self.accounts().any(|known| known == name)
            || self.lists("users", name)
            || self.package_may_bring(name)
    }

    /// Whether it may have it by the time that units start, which is after commands have run.
    pub fn may_get_account(&self, name: &str) -> bool {
        let in_sysusers = |(path, file): (&AbsPath, &File)| {
            path.contains("/sysusers.d/") && String::from_utf8_lossy(&file.content.shown()).contains(name)
        };
        let has_tool = || ["useradd", "adduser", "groupadd", "addgroup"].iter().any(|tool| self.is_scripted(tool));
        self.has_account(name) || self.blueprint.files.iter().any(in_sysusers) || (has_tool() && self.is_scripted(name))
    }

    /// The files and downloads that the manifest names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let fetched = self
            .actions()
            .filter_map(|action| if let Action::Fetch(fetch) = action { Some(&fetch.path) } else { None });
        self.blueprint.files.keys().chain(fetched).map(|path| &**path)
    }

    pub fn entry(&self, path: &str) -> Option<AtPath<'_>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            match self.entry_or_link(&path) {
                Ok(entry) => return entry,
                Err(target) => path = target,
            }
        }
        None
    }

    /// The error is where a link leads.
    fn entry_or_link(&self, path: &str) -> Result<Option<AtPath<'_>>, String> {
        if let Some(file) = self.blueprint.files.get(path) {
            let start = match &file.content {
                Content::Bytes(bytes) => Some(&**bytes),
                Content::Holed(template) => match template.parts().first() {
                    Some(Part::Literal(bytes)) => Some(bytes.as_slice()),
                    _ => None,
                },
            };
            return Ok(Some(AtPath::File { mode: file.mode(), owner: &file.owner, start, origin: file.origin }));
        }
        let within = |folder: &str| path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let mut unpacked = false;
        for step in self.blueprint.steps() {
            match &step.value.action {
                Action::Fetch(fetch) if fetch.unpack.is_some() => unpacked |= within(&fetch.path).is_some(),
                Action::Fetch(fetch) if *fetch.path == *path => {
                    return Ok(Some(AtPath::File {
                        mode: fetch.mode,
                        owner: &fetch.owner,
                        start: None,
                        origin: step.span,
                    }));
                }
                Action::Directory(directory) if *directory.path == *path => {
                    return Ok(Some(AtPath::Directory(step.span)));
                }
                Action::EditLines(file) if *file.path == *path => return Ok(Some(AtPath::Assumed)),
                Action::Link(link) => match within(&link.path) {
                    Some(rest) if link.target.starts_with('/') && !is_stock_program(&link.target) => {
                        return Err(format!("{}{rest}", link.target));
                    }
                    Some(_) => return Ok(Some(AtPath::Assumed)),
                    None => {}
                },
                _ => {}
            }
        }
        let is_provided = self.node.settings.provided.programs.iter().any(|program| ***program == *path);
        let is_unread = ["files", "downloads", "links"].iter().any(|section| self.lists(section, path));
        Ok((unpacked || is_provided || is_unread).then_some(AtPath::Assumed))
    }

    /// Whether `path` may be the executor, or one of the distribution's programs, however those reach the node.
    pub fn is_own_program(&self, path: &str) -> bool {
        let name = file_name(path);
        let kubernetes = self.node.cluster.kubernetes.as_ref();
        name == "swc-boot"
            || kubernetes
                .is_some_and(|it| it.profile().programs.contains(&name) || stock::KUBERNETES_TOOLS.contains(&name))
    }

    /// Whether something that the compiler cannot look into may make `path`.
    pub fn may_get_path(&self, path: &str) -> bool {
        let is_from_a_package =
            || !path.starts_with("/usr/local/") && path.split('/').skip(2).any(|part| self.package_may_bring(part));
        self.is_own_program(path)
        // The compiler's own tasks write here.
        || path_below(path, &self.node.cluster.node_folder()).is_some()
        || path.starts_with("/run/")
        || path.parse().is_ok_and(|path| self.node.settings.mount_of(&path).is_some())
        || is_from_a_package()
        || self.is_scripted(path)
    }
}
