//! Rules over settings that are each sound, and together do not do what their author meant.

use crate::blueprint::{Compiled, TaskId};
use crate::bundle::{Action, Source, file_name};
use crate::diagnostic::Report;
use crate::manifest::{Command, PackageWish};
use crate::profile::stock;

crate::diagnostic::codes! {
    BOOT_VALUE_TOO_EARLY = Warning "boot-value-too-early",
        "A file waits for a secret or fact that a `run` command seems to bring about. Files are written before any \
         command runs, so the first boot would wait for ever.";
    FILE_PRIVATE = Warning "file-private",
        "A service names a file that its user may not read. A file that holds a secret is for its owner alone.";
    ARCHIVE_FORMAT = Error "archive-format", "`unpack` reads tar.gz only, and the URL ends like another kind of archive.";
    ARCHIVE_AS_PROGRAM = Warning "archive-as-program",
        "An archive is downloaded to a program's path. Packed, it cannot run; unpacked, that path becomes a folder.";
    UID_TAKEN = Warning "uid-taken",
        "The number is root's, or that of the account that a stock image makes first, so making the user would fail.";
    SHELL_MISSING = Warning "shell-missing", "Nothing brings a user's shell, and sshd refuses an account without one.";
}

/// Programs whose use in two commands says nothing about their order.
const GENERAL_PROGRAMS: [&str; 9] = ["sh", "bash", "env", "cat", "echo", "printf", "curl", "python3", "systemctl"];
const OTHER_ARCHIVES: [&str; 8] = [".zip", ".xz", ".txz", ".bz2", ".zst", ".tar", ".deb", ".rpm"];

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    early_values(compiled, report);
    private_files(compiled, report);
    archives(compiled, report);
    users(compiled, report);
}

fn early_values(compiled: &Compiled<'_>, report: &mut Report) {
    let (blueprint, runs) = (&compiled.blueprint, &compiled.node.settings.run.0);
    let brings = |command: &Command, source: &Source| match source {
        Source::File(path) => command.words().iter().any(|word| word.as_marked().contains(&**path)),
        Source::Command(words) => {
            let program = file_name(command.program().value);
            !GENERAL_PROGRAMS.contains(&program)
                && words.first().is_some_and(|it| file_name(&it.to_string()) == program)
        }
        _ => false,
    };
    let files = blueprint.files.values().filter(|file| file.written_in.is_some_and(|(task, _)| task == TaskId::MAIN));
    for (file, name) in files.flat_map(|file| file.content.holes().map(move |name| (file, name))) {
        let Some(hole) = blueprint.holes.get(name) else { continue };
        if let Some((run, _)) = runs.iter().find(|(_, run)| brings(&run.command, &hole.source)) {
            let message = format!("this waits for `{name}` before the command `{run}` runs");
            let help = "if the value comes from that command, do its work in the `command` of the secret or fact";
            report.add(BOOT_VALUE_TOO_EARLY, file.origin, message, help).also(run.span, "runs later");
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

fn archives(compiled: &Compiled<'_>, report: &mut Report) {
    for step in compiled.blueprint.steps() {
        let Action::Fetch(fetch) = &step.action else { continue };
        let ends_in = |endings: &[&str]| {
            let mut paths = fetch.pins.iter().filter_map(|pin| pin.url.split(['?', '#']).next());
            paths.any(|path| endings.iter().any(|ending| path.ends_with(ending)))
        };
        let is_in_bin = fetch.path.is_in_program_folder();
        if fetch.unpack.is_some() && ends_in(&OTHER_ARCHIVES) {
            let help = "name a tar.gz, or download it as it is and unpack it with a `run` command";
            report.add(ARCHIVE_FORMAT, step.span, "only a tar.gz can be unpacked", help);
        } else if is_in_bin && (fetch.unpack.is_some() || ends_in(&OTHER_ARCHIVES) || ends_in(&[".gz", ".tgz"])) {
            let message = format!("{} would be an archive or a folder, not a program", fetch.path);
            let help = "`unpack` it into a folder under /opt, and add a link to the program in it";
            report.add(ARCHIVE_AS_PROGRAM, step.span, message, help);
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
