//! Rules over the commands that the executor runs. Those of services are checked as units.

use crate::blueprint::{AtPath, Compiled};
use crate::diagnostic::{Report, Spanned, closest};

crate::diagnostic::codes! {
    COMMAND_MISSING = Warning "command-missing",
        "Nothing writes, downloads or provides the program of a command. List it under `provided.programs` if the image has it.";
    COMMAND_NOT_EXECUTABLE = Error "command-not-executable", "The bundle writes a command's program without an execute bit.";
    COMMAND_SHELL_SYNTAX = Warning "command-shell-syntax",
        "A command has a word such as `|`, `>` or `&&`. No shell reads it, so the program gets that word as an argument.";
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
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
