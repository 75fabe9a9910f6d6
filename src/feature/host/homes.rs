//! Gives each user the folders that the bundle needs inside that user's home.

use std::collections::{BTreeMap, BTreeSet};

use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{Action, folders_above, is_within, path_below};
use crate::diagnostic::Span;
use crate::resolve::Node;

/// Takes a user and folders, the outer ones first. It leaves modes alone, and stops at a link, by which the user could
/// have root give away any folder. Whether the image makes an account that the manifest does not is only known at boot.
/// `useradd` leaves a home that is already there without the usual files, so such a home gets them too.
const GIVE: &str = r#"home=$(getent passwd "$0" | cut -d: -f6); [ -n "$home" ] || exit 0
if [ "$1" -ef "$home" ] && [ -O "$1" ]; then for file in /etc/skel/.[!.]*; do
[ ! -f "$file" ] || [ -e "$1/${file##*/}" ] || install -m 644 -o "$0" -g "$(id -g "$0")" "$file" "$1" || exit; done; fi
for folder; do [ ! -L "$folder" ] || exit 0
case $folder in */.ssh|*/.gnupg) mode=700 ;; *) mode=755 ;; esac
mkdir -p -m $mode "$folder" && chown -h --from=0 "$0:" "$folder" || exit; done"#;

pub(super) struct Homes<'a> {
    node: &'a Node<'a>,
    /// Where `/home` leads.
    usual_folder: String,
}

impl<'a> Homes<'a> {
    pub fn of(node: &'a Node<'a>) -> Self {
        Self { node, usual_folder: node.real_path("/home/*").trim_end_matches("/*").to_owned() }
    }

    /// The user in whose home `path` lies, and that home. Of nested homes, it is the innermost.
    pub fn around(&self, path: &str) -> Option<(String, String)> {
        let (node, system) = (self.node, self.node.system());
        let real = node.real_path(path);
        let declared = node.residents_around(&real).map(|name| (name.to_owned(), node.home_of(name).to_string()));
        let under_home = path_below(&real, &self.usual_folder);
        let other =
            under_home.and_then(|rest| rest.split_once('/')).map(|(name, _)| (name.into(), format!("/home/{name}")));
        let homes = other.into_iter().chain(declared).filter(|(name, home)| {
            // A stock account's home is a folder of the system's.
            let is_stock = system.accounts.user(name).is_some_and(|user| user.home == home || user.uid == Some(0));
            !is_stock && !system.is_usual_folder(home)
        });
        let around = homes.map(|(name, home)| (name, node.real_path(&home)));
        around.filter(|(_, home)| path_below(&real, home).is_some()).max_by_key(|(_, home)| home.len())
    }
}

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let settings = &node.settings;
    let downloads = settings.downloads.keys();
    let written =
        settings.files.keys().chain(settings.directories.keys()).chain(settings.links.keys()).chain(downloads);
    let generated = b.out.files.iter().filter(|(_, file)| file.owner.user.is_some());
    let paths = written.map(|path| (&path.value, path.span)).chain(generated.map(|(path, file)| (path, file.origin)));

    let directories: BTreeSet<_> = settings.directories.keys().map(|path| node.real_path(path)).collect();
    let downloads: BTreeSet<_> = settings.downloads.keys().map(|path| node.real_path(path)).collect();
    // For such a folder the manifest says itself who owns it.
    let has_own_step = |folder: &str| {
        directories.contains(folder) || folders_above(folder).chain([folder]).any(|path| downloads.contains(path))
    };

    let mut folders: BTreeMap<String, (BTreeSet<String>, Span)> = BTreeMap::new();
    let mut add = |user: &str, folder: &str, origin: Span| {
        if !has_own_step(folder) {
            folders.entry(user.to_owned()).or_insert((BTreeSet::new(), origin)).0.insert(folder.to_owned());
        }
    };
    let homes = Homes::of(node);
    for (path, origin) in paths {
        let Some((user, home)) = homes.around(path) else { continue };
        let real = node.real_path(path);
        let above = folders_above(&real).filter(|folder| is_within(folder, &home));
        for folder in above.filter(|folder| *folder != home || !is_made_with_home(node, &user)) {
            add(&user, folder, origin);
        }
    }
    // The root of a new filesystem is root's.
    for name in settings.users.keys().filter(|name| node.system().accounts.user(name).is_none()) {
        let home = node.real_path(&node.home_of(name));
        if !node.system().is_usual_folder(&home) && settings.mounts.keys().any(|point| *point.value == *home) {
            add(name, &home, name.span);
        }
    }
    for (user, (folders, origin)) in folders {
        let words = ["sh", "-c", GIVE, &user].into_iter().chain(folders.iter().map(String::as_str));
        b.step(TaskId::MAIN, Phase::Directories, step(format!("folders of {user}"), Action::Exec(exec(words))), origin);
    }
}

/// Whether the step that makes the account makes its home too. Any other home may have been made by the carrier.
fn is_made_with_home(node: &Node<'_>, name: &str) -> bool {
    let is_homeless = |user: &crate::manifest::User| user.system && user.home.is_none() && user.ssh_keys.is_empty();
    node.user(name).is_some_and(|user| !is_homeless(user))
}
