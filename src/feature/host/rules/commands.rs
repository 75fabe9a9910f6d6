//! Rules over the commands that the executor runs. Those of services are checked as units.

use crate::blueprint::{AtPath, Compiled, TaskId};
use crate::bundle::{Source, file_name};
use crate::diagnostic::{Report, Spanned, closest};
use crate::manifest::Command;

crate::diagnostic::codes! {
    COMMAND_MISSING = Warning "command-missing",
        "Nothing writes, downloads or provides the program of a command. List it under `provided.programs` if the image has it.";
    COMMAND_NOT_EXECUTABLE = Error "command-not-executable", "The bundle writes a command's program without an execute bit.";
    COMMAND_SHELL_SYNTAX = Warning "command-shell-syntax",
        "A command has a word such as `|`, `>` or `&&`. No shell reads it, so the program gets that word as an argument.";
    BOOT_VALUE_TOO_EARLY = Warning "boot-value-too-early",
        "A file waits for a secret or fact that a `run` command seems to bring about. Files are written before any \
         command runs, so the first boot would wait for ever.";
}

/// Programs whose use in two commands says nothing about their order.
const GENERAL_PROGRAMS: [&str; 9] = ["sh", "bash", "env", "cat", "echo", "printf", "curl", "python3", "systemctl"];

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    commands(compiled, report);
    early_values(compiled, report);
}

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
        if let Some(word) = command.shell_operator() {
            let message = format!("no shell reads this command, so `{}` is only an argument", word.as_marked());
            report.add(COMMAND_SHELL_SYNTAX, word.span, message, "write `[sh, -c, \"...\"]`");
        }
    }
}

fn program(compiled: &Compiled<'_>, program: Spanned<&str>, must_be_known: bool, report: &mut Report) {
    let path = program.value;
    match compiled.entry(path) {
        Some(AtPath::File { mode, origin, .. }) if mode.bits() & 0o111 == 0 => {
            let message = format!("{path} has mode {mode}, so it cannot be run");
            report
                .add(COMMAND_NOT_EXECUTABLE, program.span, message, "give it `mode: \"0755\"`")
                .also(origin, "written here");
        }
        None if crate::profile::stock::needs_a_shell(path) => {
            let message = format!("`{path}` is no program, and no shell reads this command");
            report.add(COMMAND_SHELL_SYNTAX, program.span, message, "write `[bash, -c, \"...\"]`");
        }
        None if must_be_known && !compiled.may_have_program(path) => {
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

fn early_values(compiled: &Compiled<'_>, report: &mut Report) {
    let blueprint = &compiled.blueprint;
    let runs = &compiled.node.settings.run.0;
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
