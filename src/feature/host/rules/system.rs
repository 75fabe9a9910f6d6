//! Rules over accounts, packages, commands and kernel settings.

use std::collections::BTreeMap;

use crate::blueprint::{AtPath, Compiled};
use crate::bundle::PackageManager;
use crate::diagnostic::{Report, Spanned, closest, suggest};
use crate::manifest::{AccountName, PackageWish};
use crate::profile::stock::is_stock_program;
use crate::source::codes::VALUE_INVALID;

crate::diagnostic::codes! {
    OWNER_UNKNOWN = Warning "owner-unknown",
        "Neither `users`, `provided.users` nor a stock system has this user or group, so the write would fail at boot.";
    UID_TWICE = Error "uid-twice", "Two users have one number.";
    NO_PACKAGE_MANAGER = Fatal "no-package-manager", "Flatcar and Fedora CoreOS install no packages at boot.";
    SYSCTL_UNKNOWN = Warning "sysctl-unknown", "The kernel has no such group of parameters, so systemd would skip it.";
    COMMAND_MISSING = Warning "command-missing",
        "Nothing writes, downloads or provides the program of a command. List it under `provided.programs` if the image has it.";
    COMMAND_NOT_EXECUTABLE = Error "command-not-executable", "The bundle writes a command's program without an execute bit.";
    COMMAND_SHELL_SYNTAX = Warning "command-shell-syntax",
        "A command has a word such as `|`, `>` or `&&`. No shell reads it, so the program gets that word as an argument.";
    UNIT_CONTRADICTION = Error "unit-contradiction",
        "A unit is both masked and enabled, or the bootstrap unit, on which the whole bundle rests, is turned off.";
}

const SYSCTL_GROUPS: [&str; 11] =
    ["abi", "crypto", "debug", "dev", "fs", "fscache", "kernel", "net", "sunrpc", "user", "vm"];
const SHELL_WORDS: [&str; 8] = ["|", "||", "&&", ">", ">>", "<", "2>&1", "&"];

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    accounts(compiled, report);
    packages(compiled, report);
    commands(compiled, report);
    for name in settings.sysctls.keys() {
        let group = name.split(['.', '/']).next().unwrap_or_default();
        if !SYSCTL_GROUPS.contains(&group) {
            let help = suggest(group, SYSCTL_GROUPS, "");
            report.add(SYSCTL_UNKNOWN, name.span, format!("the kernel has no parameters under `{group}`"), help);
        }
    }
    for url in settings.proxy.iter().flat_map(|proxy| proxy.http.iter().chain(&proxy.https)) {
        if url.as_literal().is_some_and(|url| !url.contains("://") || url.contains(char::is_whitespace)) {
            report
                .add(VALUE_INVALID, url.span, "the proxy is not a URL", "write it as `http://host:port`")
                .confidential();
        }
    }
    for (name, unit) in &settings.units {
        let (masked, enabled) = (unit.masked.filter(|masked| masked.value), unit.enabled);
        let turned_off = masked.or(enabled.filter(|enabled| !enabled.value));
        if let (Some(masked), Some(enabled)) = (masked, enabled.filter(|enabled| enabled.value)) {
            let (message, help) =
                (format!("{name} is masked, so it cannot be enabled"), "remove one, or set it to `null`");
            report.add(UNIT_CONTRADICTION, enabled.span, message, help).also(masked.span, "masked here");
        } else if let Some(setting) = turned_off.filter(|_| name.value == compiled.node.cluster.bootstrap_unit()) {
            report.add(UNIT_CONTRADICTION, setting.span, format!("without {name} nothing is applied"), "remove this");
        }
    }
}

fn accounts(compiled: &Compiled<'_>, report: &mut Report) {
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

fn packages(compiled: &Compiled<'_>, report: &mut Report) {
    let (settings, os) = (&compiled.node.settings, compiled.node.system());
    match os.package_manager() {
        None => {
            let wanted = settings.packages.iter().filter(|(_, wish)| wish.value != PackageWish::LeftOut);
            for span in wanted.map(|(name, _)| name.span).chain(settings.repositories.keys().map(|name| name.span)) {
                let help = "use `downloads` or a container, and set this to `null` for these nodes";
                let diagnostic =
                    report.add(NO_PACKAGE_MANAGER, span, format!("{} has no package manager", os.name), help);
                diagnostic.also(settings.os.map_or(span, |os| os.span), "chosen here");
            }
        }
        Some(PackageManager::Apt) => {
            for repository in settings.repositories.values() {
                let is_flat = repository.suite.as_ref().is_none_or(|suite| suite.ends_with('/'));
                if let Some(component) = repository.components.first().filter(|_| is_flat) {
                    let help = "name its `suite`, such as `stable`, or remove `components`";
                    report.add(VALUE_INVALID, component.span, "a flat repository has no components", help);
                }
            }
        }
        Some(PackageManager::Dnf) => {
            for suite in settings.repositories.values().filter_map(|repository| repository.suite.as_ref()) {
                let help = "give these nodes a dnf repository: only `url` and its key";
                report.add(VALUE_INVALID, suite.span, format!("`suite` is for apt, and {} uses dnf", os.name), help);
            }
        }
    }
}

/// The commands that the executor runs. Those of services are checked as units.
fn commands(compiled: &Compiled<'_>, report: &mut Report) {
    let node = &compiled.node;
    let secrets = node.secrets.values().map(|secret| &secret.command);
    let login = node.openbao.iter().filter(|_| compiled.blueprint.openbao.is_some()).map(|it| &it.login.command);
    let sources = secrets.chain(node.facts.values().map(|fact| &fact.command)).chain(login).flatten();
    let runs = node.settings.run.0.iter().map(|(_, run)| &run.command);
    // An earlier command may install what a later one runs.
    let checked =
        sources.map(|command| (command, true)).chain(runs.enumerate().map(|(at, command)| (command, at == 0)));
    for (command, must_be_known) in checked {
        program(compiled, command.program(), must_be_known, report);
        let has_shell = command.words().iter().any(|word| word.as_marked() == "-c");
        if let Some(word) = command.words().iter().find(|word| SHELL_WORDS.contains(&word.as_marked()) && !has_shell) {
            let message = format!("no shell reads this command, so `{}` is only an argument", word.as_marked());
            report.add(COMMAND_SHELL_SYNTAX, word.span, message, "write `[sh, -c, \"...\"]`");
        }
    }
}

fn program(compiled: &Compiled<'_>, program: Spanned<&str>, must_be_known: bool, report: &mut Report) {
    let path = program.value;
    let is_known = || !path.starts_with('/') || is_stock_program(path) || compiled.is_own_program(path);
    match compiled.entry(path) {
        Some(AtPath::File { mode, origin, .. }) if mode.bits() & 0o111 == 0 => {
            let message = format!("{path} has mode {mode}, so it cannot be run");
            report
                .add(COMMAND_NOT_EXECUTABLE, program.span, message, "give it `mode: \"0755\"`")
                .also(origin, "written here");
        }
        None if must_be_known && !is_known() => {
            let provided = compiled.node.settings.provided.programs.iter().map(|provided| &*provided.value);
            let help = match closest(path, compiled.paths().chain(provided)) {
                Some(likely) => format!("did you mean `{likely}`?"),
                None => "add it under `files` or `downloads` or, if the image has it, under `provided.programs`".into(),
            };
            report.add(COMMAND_MISSING, program.span, format!("nothing puts {path} on the node"), help);
        }
        _ => {}
    }
}
