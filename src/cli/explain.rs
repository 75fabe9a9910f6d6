//! `swc-gen explain`.

use super::session::{Failure, Outcome, print};
use crate::bundle::Invalid;
use crate::check::{SUBJECTS, all_codes};
use crate::diagnostic::{Code, suggest};

#[derive(clap::Args)]
pub struct Args {
    /// A diagnostic code; left out, every code is listed
    #[arg(value_name = "CODE")]
    subject: Option<String>,
    /// How to print codes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Markdown,
}

const PREFACE: &str = "# Diagnostics

Every code that `swc-gen` reports, as `swc-gen explain --format markdown` lists them. A code keeps its name from release
to release. [Checking](checking.md) describes the output formats and `waive`.
";
const TABLE_HEAD: &str = "| Code | Severity | Meaning |\n| --- | --- | --- |\n";

pub fn run(args: Args) -> Outcome {
    let text = match args.subject {
        Some(name) => one(&name, args.format)?,
        None => listing(args.format),
    };
    print(text.as_bytes())
}

fn one(name: &str, format: Format) -> Result<String, Failure> {
    let Some(code) = all_codes().find(|code| code.name == name) else {
        let otherwise = "run `swc-gen explain` to list the codes, or `swc-gen explain MANIFEST NODE PATH`";
        let fix = suggest(name, all_codes().map(|code| code.name), otherwise);
        return Err(Failure::Usage(Invalid::new(format!("there is no diagnostic code `{name}`"), fix)));
    };
    Ok(match format {
        Format::Human => format!("{} ({})\n\n{}\n", code.name, code.severity.name(), code.explanation),
        Format::Markdown => format!("{TABLE_HEAD}{}", row(code)),
    })
}

fn row(code: &Code) -> String {
    let meaning = code.explanation.replace('|', "\\|").replace('\n', " ");
    format!("| `{}` | {} | {meaning} |\n", code.name, code.severity.name())
}

fn listing(format: Format) -> String {
    let width = all_codes().map(|code| code.name.len()).max().unwrap_or(0);
    let line = |code: &Code| format!("  {:width$}  {:7}  {}\n", code.name, code.severity.name(), code.summary());
    let sections = SUBJECTS.iter().map(|subject| {
        let mut codes: Vec<&Code> = subject.codes.concat();
        codes.sort_by_key(|code| code.name);
        match format {
            Format::Human => format!("{}\n{}", subject.title, codes.into_iter().map(line).collect::<String>()),
            Format::Markdown => {
                format!("## {}\n\n{TABLE_HEAD}{}", subject.title, codes.into_iter().map(row).collect::<String>())
            }
        }
    });
    let preface = (format == Format::Markdown).then(|| PREFACE.to_owned());
    preface.into_iter().chain(sections).collect::<Vec<_>>().join("\n")
}
