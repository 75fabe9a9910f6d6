//! Rules over environment variables.

use crate::diagnostic::{Report, Spanned};
use crate::manifest::{EnvName, Settings};
use crate::syntax::Text;

crate::diagnostic::codes! {
    VARIABLE_LITERAL = Warning "variable-literal",
        "No shell reads an `environment`, so `$PATH` or `~` in a value stays as it is written.";
    SEARCH_PATH_SHORT = Warning "search-path-short",
        "`PATH` in `/etc/environment` replaces the search path of every login, and this one lacks the system's programs.";
}

/// A value that names one of these was written for a shell.
const OF_EVERY_LOGIN: [&str; 3] = ["PATH", "HOME", "USER"];

pub(super) fn check(settings: &Settings, report: &mut Report) {
    let of_services = settings.services.values().map(|service| &service.environment);
    let of_commands = settings.run.0.iter().map(|(_, run)| &run.environment);
    for variables in of_services.chain(of_commands).chain([&settings.environment]) {
        for (name, value) in variables {
            let is_variable =
                |word: &str| OF_EVERY_LOGIN.contains(&word) || variables.keys().any(|own| ***own == *word);
            literal(name, value, is_variable, report);
        }
    }
    for (_, value) in settings.environment.iter().filter(|(name, _)| ****name == *"PATH") {
        let has_system =
            |path: &str| path.split(':').any(|it| ["/usr/bin", "/bin"].contains(&it.trim_end_matches('/')));
        if value.as_literal().is_some_and(|path| !path.contains('$') && !has_system(path)) {
            let help = format!("add `:{}`", crate::bundle::SEARCH_PATH.join(":"));
            report.add(SEARCH_PATH_SHORT, value.span, "logins would not find the programs in /usr/bin", help);
        }
    }
}

fn literal(name: &EnvName, value: &Spanned<Text>, is_variable: impl Fn(&str) -> bool, report: &mut Report) {
    let text = value.as_marked();
    // Any other value with spaces in it may be a command, which a shell does read later.
    let is_command =
        text.contains(' ') && !text.contains(&format!("${name}")) && !text.contains(&format!("${{{name}}}"));
    let after_dollars = text.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
    let mut named =
        after_dollars.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
    let found = match named.find(|word| is_variable(word)) {
        Some(word) if !is_command => format!("${word}"),
        _ if name.ends_with("PATH") && text.split(':').any(|folder| folder.starts_with("~/")) => "~".to_owned(),
        _ => return,
    };
    let help = match &*found {
        "$PATH" => format!("write `{}` in its place", crate::bundle::SEARCH_PATH.join(":")),
        _ => "write the value in full".to_owned(),
    };
    report.add(VARIABLE_LITERAL, value.span, format!("nothing expands `{found}` in {name}"), help);
}
