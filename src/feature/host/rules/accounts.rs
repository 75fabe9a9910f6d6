//! Rules over users, and over who owns and may read what.

use std::collections::BTreeMap;

use crate::blueprint::Compiled;
use crate::bundle::file_name;
use crate::diagnostic::{Report, Spanned, closest};
use crate::manifest::{AccountName, PackageWish};
use crate::profile::stock;

crate::diagnostic::codes! {
    OWNER_UNKNOWN = Warning "owner-unknown",
        "Neither `users`, `provided.users` nor a stock system has this user or group, so the write would fail at boot.";
    UID_TWICE = Error "uid-twice", "Two users have one number.";
    UID_TAKEN = Warning "uid-taken",
        "The number is root's, or that of the account that a stock image makes first, so making the user would fail.";
    SHELL_MISSING = Warning "shell-missing", "Nothing brings a user's shell, and sshd refuses an account without one.";
    FILE_PRIVATE = Warning "file-private",
        "A service names a file that its user may not read. A file that holds a secret is for its owner alone.";
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    owners(compiled, report);
    users(compiled, report);
    private_files(compiled, report);
}

fn owners(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    let owners = settings.files.values().map(|file| [&file.owner, &file.group]);
    let owners = owners.chain(settings.directories.values().map(|directory| [&directory.owner, &directory.group]));
    let owners = owners.chain(settings.downloads.values().map(|download| [&download.owner, &download.group]));
    for name in owners.flatten().flatten().filter(|name| !compiled.has_account(name)) {
        let help = match closest(
            name,
            compiled.accounts().chain(compiled.node.system().stock_accounts().map(|name| -> &str { name })),
        ) {
            Some(likely) => format!("did you mean `{likely}`?"),
            None => "add it under `users` or, if the image or a package brings it, under `provided.users`".into(),
        };
        report.add(OWNER_UNKNOWN, name.span, format!("nothing makes the user or group `{name}`"), help);
    }
    let mut numbers: BTreeMap<u32, &Spanned<AccountName>> = BTreeMap::new();
    for (name, uid) in settings.users.iter().filter_map(|(name, user)| Some((name, user.uid?))) {
        if let Some(other) = numbers.insert(uid.value, name) {
            let message = format!("{name} and {other} both have the number {uid}");
            report.add(UID_TWICE, uid.span, message, "give each its own").also(other.span, "the other user");
        }
    }
}

fn users(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    for (name, user) in &settings.users {
        let is_taken = |uid: u32| {
            (uid == 0 && &*name.value != "root")
                || (uid == 1000 && !compiled.node.system().default_users.contains(&&*name.value))
        };
        if let Some(uid) = user.uid.filter(|uid| is_taken(uid.value)) {
            let message = format!("a stock image gives the number {uid} to another account");
            report.add(UID_TAKEN, uid.span, message, "choose a number above 1000, or leave it out");
        }
        let Some(shell) = user.shell.as_ref().filter(|shell| !stock::SHELLS.contains(&file_name(shell))) else {
            continue;
        };
        let is_brought = settings.provided.programs.iter().any(|program| program.value == *shell)
            || settings.files.contains_key(shell)
            || settings.links.contains_key(shell)
            || settings.downloads.contains_key(shell)
            || settings
                .packages
                .iter()
                .any(|(package, wish)| wish.value != PackageWish::LeftOut && shell.contains(&*package.value));
        if !is_brought {
            let help = "add its package, or list it under `provided.programs` if the image has it";
            report.add(SHELL_MISSING, name.span, format!("nothing puts {name}'s shell {shell} on the node"), help);
        }
    }
}

fn private_files(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    for service in settings.services.values() {
        let Some(user) = service.user.as_ref().filter(|user| &*user.value != "root") else { continue };
        let flags = service.flags.0.iter().flat_map(|(_, values)| values.0.items()).filter_map(|value| value.as_str());
        let words =
            service.command.words()[1..].iter().chain(service.environment.values()).map(|word| word.as_marked());
        for path in words.chain(flags).filter_map(|word| word.rsplit('=').next()) {
            let Some(file) = compiled.blueprint.files.get(path) else { continue };
            let is_shared = file.owner.group.is_some() && file.mode().bits() & 0o040 != 0;
            if file.mode().bits() & 0o004 == 0 && !is_shared && file.owner.user.as_deref() != Some(&user.value) {
                let message = format!("{path} has mode {}, so {user} cannot read it", file.mode());
                let diagnostic = report.add(FILE_PRIVATE, file.origin, message, format!("add `owner: {user}`"));
                diagnostic.also(user.span, "the service's user");
            }
        }
    }
}
