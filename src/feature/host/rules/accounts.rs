//! Rules over users, and over who owns what.

use std::collections::BTreeMap;

use crate::blueprint::{AccountKind, Compiled};
use crate::bundle::file_name;
use crate::diagnostic::{Report, Spanned};
use crate::feature::host::keys::keys_file;
use crate::manifest::{AccountName, User};
use crate::profile::{is_group_of_administrators, stock};
use crate::resolve::Node;

crate::diagnostic::codes! {
    OWNER_UNKNOWN = Warning "owner-unknown",
        "Neither the manifest nor this system's stock image has this user, or this group, so the write would fail at boot.";
    UID_TWICE = Error "uid-twice", "Two users have one number.";
    UID_TAKEN = Warning "uid-taken",
        "A stock image gives this number to another account, or another number to this one, so making the user would fail.";
    USER_STOCK = Warning "user-stock",
        "A user who is meant to log in has the name of an account of the system's, whose shell refuses logins.";
    GROUP_FOREIGN = Warning "group-foreign",
        "A user joins the group that allows sudo on another system. Here it would be a new group, which allows nothing.";
    SHELL_MISSING = Warning "shell-missing", "Nothing brings a user's shell, and sshd refuses an account without one.";
    KEYS_REPLACED = Warning "keys-replaced", "A download or a link takes the place of the file that holds a user's `sshKeys`.";
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    owners(compiled, report);
    numbers(&compiled.node, report);
    for (name, user) in &compiled.node.settings.users {
        shell(compiled, name, user, report);
        groups(compiled, user, report);
        if !user.ssh_keys.is_empty() {
            keys(&compiled.node, name, report);
        }
    }
}

fn owners(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    let owners = settings.files.values().map(|file| [&file.owner, &file.group]);
    let owners = owners.chain(settings.directories.values().map(|directory| [&directory.owner, &directory.group]));
    let owners = owners.chain(settings.downloads.values().map(|download| [&download.owner, &download.group]));
    for (kind, name) in owners.flat_map(|names| [AccountKind::User, AccountKind::Group].into_iter().zip(names)) {
        if let Some(name) = name.as_ref().filter(|name| !compiled.has_account(kind, name)) {
            let message = format!("nothing makes the {} `{name}`", kind.name());
            report.add(OWNER_UNKNOWN, name.span, message, compiled.account_help(kind, name));
        }
    }
}

fn numbers(node: &Node<'_>, report: &mut Report) {
    let system = node.system();
    let of_stock = system.accounts.users().map(|user| -> (&str, _) { (user.name, user.uid) });
    let of_image: Vec<_> =
        of_stock.chain(node.default_user().map(|name| (name, Some(system.default_user.uid)))).collect();
    let mut numbers: BTreeMap<u32, &Spanned<AccountName>> = BTreeMap::new();
    for (name, uid) in node.settings.users.iter().filter_map(|(name, user)| Some((name, user.uid?))) {
        if let Some(other) = numbers.insert(uid.value, name) {
            let message = format!("{name} and {other} both have the number {uid}");
            report.add(UID_TWICE, uid.span, message, "give each its own").also(other.span, "the other user");
        }
        let own = of_image.iter().find(|(own, _)| **own == *name.value);
        let holder = of_image.iter().find(|(_, own)| *own == Some(uid.value));
        let choose = "choose a number above 1000, or leave it out";
        let (message, help) = match (own, holder) {
            (Some((_, own)), _) if *own == Some(uid.value) => continue,
            (Some(_), _) => (format!("a stock image has {name} already, under a number of its own"), "leave `uid` out"),
            (None, Some((holder, _))) => (format!("a stock image gives the number {uid} to {holder}"), choose),
            (None, None) if system.accounts.allotted.iter().any(|range| range.contains(&uid.value)) => {
                (format!("a stock image may give the number {uid} to one of its services"), choose)
            }
            (None, None) => continue,
        };
        report.add(UID_TAKEN, uid.span, message, help);
    }
}

fn shell(compiled: &Compiled<'_>, name: &Spanned<AccountName>, user: &User, report: &mut Report) {
    let system = compiled.node.system();
    let Some(shell) = &user.shell else {
        let is_locked = system.accounts.user(name).is_some_and(|stock| stock.uid != Some(0));
        if is_locked && (!user.ssh_keys.is_empty() || user.password_hash.is_some()) {
            let message = format!("{} has an account {name} of its own, which cannot log in", system.title);
            report.add(USER_STOCK, name.span, message, "choose another name, or give that account a `shell`");
        }
        return;
    };
    let program = file_name(shell);
    let is_stock = stock::SHELLS.contains(&program) && stock::is_stock_program(shell);
    let is_packaged = || stock::is_stock_program(shell) && compiled.package_may_bring(program);
    if !is_stock && !is_packaged() && compiled.entry(shell).is_none() && !compiled.may_get_path(shell) {
        let help = "add its package, or list it under `provided.programs` if the image has it";
        report.add(SHELL_MISSING, name.span, format!("nothing puts {name}'s shell {shell} on the node"), help);
    }
}

fn groups(compiled: &Compiled<'_>, user: &User, report: &mut Report) {
    let system = compiled.node.system();
    let own = system.accounts.administrators;
    let is_foreign = |group: &str| is_group_of_administrators(group) && !own.contains(&group);
    let has_rules = || compiled.node.settings.files.keys().any(|path| path.starts_with("/etc/sudoers"));
    let is_served = user.sudo || user.groups.iter().any(|group| own.contains(&&*group.value));
    if let Some(group) = user.groups.iter().find(|group| is_foreign(group) && !is_served && !has_rules()) {
        let message = format!("the group `{group}` allows nothing on {}", system.title);
        report.add(GROUP_FOREIGN, group.span, message, format!("write `sudo: true`, or name the group `{}`", own[0]));
    }
}

fn keys(node: &Node<'_>, name: &Spanned<AccountName>, report: &mut Report) {
    let keys = keys_file(node, name);
    let others = node.settings.downloads.keys().chain(node.settings.links.keys());
    for path in others.filter(|path| node.real_path(path) == keys) {
        let message = format!("{path} takes the place of {name}'s `sshKeys`");
        report.add(KEYS_REPLACED, path.span, message, "keep the keys in one place").also(name.span, "the user");
    }
}
