//! sysctl.d, modprobe.d and modules-load.d.

use super::Parse;
use crate::diagnostic::{Report, Spanned, suggest};
use crate::feature::host::rules::sysctls;

/// Each of modprobe's commands, and the least number of words after it.
const COMMANDS: [(&str, usize); 7] =
    [("alias", 2), ("blacklist", 1), ("install", 2), ("options", 2), ("remove", 2), ("softdep", 2), ("weakdep", 2)];

/// Gives each parameter by its name with dots.
pub fn sysctl(parse: &mut Parse<'_>) {
    parse.each_line(&['#', ';'], |parse, line| {
        let Some((name, value)) = line.split_once('=') else {
            // A minus and a name keep that parameter out of a pattern.
            if !line.starts_with('-') {
                parse.fault(line, "systemd-sysctl skips a line without `=`", "write `NAME = VALUE`");
            }
            return;
        };
        // The kernel stops reading after a parameter's numbers.
        let (name, value) = (name.trim_ascii(), value.split(['#', ';']).next().unwrap_or(value).trim_ascii());
        parse.set(line, sysctls::dotted(name), value.split_ascii_whitespace().collect::<Vec<_>>().join(" "));
        let mut found = Report::default();
        sysctls::check_one(Spanned::new(name, parse.span(name)), Spanned::new(value, parse.span(value)), &mut found);
        for fault in found.sorted() {
            parse.add(fault.code, fault.span, &*fault.message, &*fault.help);
        }
    });
}

/// Gives the modules that it keeps from loading, each with the command that does so.
pub fn modprobe(parse: &mut Parse<'_>) {
    parse.each_joined_line(&['#'], |parse, line| {
        let words: Vec<&str> = line.split_ascii_whitespace().take_while(|word| !word.starts_with('#')).collect();
        let Some((_, least)) = COMMANDS.into_iter().find(|(command, _)| words.first() == Some(command)) else {
            let help = suggest(words.first().unwrap_or(&""), COMMANDS.map(|(command, _)| command), "");
            return parse.fault(line, "modprobe skips a line that starts with no command of its own", help);
        };
        match words[..] {
            _ if words.len() <= least => {
                parse.fault(
                    line,
                    format!("`{}` lacks a word here", words[0]),
                    "name the module, and what to do with it",
                );
            }
            ["blacklist", _, second, ..] => {
                parse.fault(second, "`blacklist` takes one module", "give each a line of its own");
            }
            ["blacklist", module] => parse.set(line, module.replace('-', "_"), "blacklist"),
            ["install", module, program] if program.ends_with("true") || program.ends_with("false") => {
                parse.set(line, module.replace('-', "_"), "install");
            }
            _ => {}
        }
    });
}

/// Gives the modules that it loads.
pub fn modules(parse: &mut Parse<'_>) {
    parse.each_line(&['#', ';'], |parse, line| {
        parse.set(line, line.replace('-', "_"), "");
        if line.contains([' ', '\t', ',']) {
            let help = "give each module a line with nothing else on it; options go in /etc/modprobe.d";
            parse.fault(line, "systemd takes this whole line for a module's name", help);
        }
    });
}
