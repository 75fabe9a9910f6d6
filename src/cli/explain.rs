//! `swc-gen explain`.

use std::path::Path;

use super::bundle::Selection;
use super::session::{Confine, Failure, ManifestArgs, Outcome, conclude, print, public_part};
use crate::bundle::Invalid;
use crate::check::{SUBJECTS, all_codes};
use crate::diagnostic::{Code, Report, suggest};
use crate::pipeline::starter::MANIFEST_FILE;
use crate::resolve::Project;
use crate::review::explain::explain;
use crate::source::Variable;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen explain range-overlap
  swc-gen explain worker-1 /etc/motd
  swc-gen explain prod.yaml worker-1 os")]
#[command(
    override_usage = "swc-gen explain [OPTIONS] [CODE]\n       swc-gen explain [OPTIONS] [MANIFEST] <NODE> <PATH>"
)]
pub struct Args {
    /// A diagnostic code, or a manifest [default before NODE and PATH: cluster.yaml]; with no argument, every code is listed
    #[arg(value_name = "CODE|MANIFEST")]
    subject: Option<String>,
    /// A node or an elastic pool of the manifest
    #[arg(conflicts_with = "format")]
    node: Option<String>,
    /// A path on the node, a unit's name, or a setting's keys joined by dots
    path: Option<String>,
    /// Set a top-level variable
    #[arg(long = "var", value_name = "NAME=VALUE", requires = "node")]
    vars: Vec<Variable>,
    #[command(flatten)]
    confine: Confine,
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
    let manifest =
        |path: &str| ManifestArgs { manifest: path.into(), vars: args.vars.clone(), confine: args.confine.clone() };
    let text = match (&args.subject, &args.node, &args.path) {
        (Some(file), Some(node), Some(path)) => origin(&manifest(file), node, path)?,
        (Some(file), Some(_), None) if Path::new(file).is_file() => {
            let fix = "add a path on the node, a unit's name or a setting";
            return Err(Failure::Usage(Invalid::new("a manifest and a node need a PATH to explain", fix)));
        }
        // Two words leave out the manifest.
        (Some(node), Some(path), None) => origin(&manifest(MANIFEST_FILE), node, path)?,
        (Some(name), None, _) => one(name, args.format)?,
        (None, ..) => listing(args.format),
    };
    print(text.as_bytes())
}

fn origin(manifest: &ManifestArgs, node: &str, path: &str) -> Result<String, Failure> {
    let format = crate::diagnostic::Format::Human;
    let (project, mut report) = manifest.load(format)?;
    let member = Selection::one(&project.cluster, node)?;
    let text = explain(&project, member, path, &mut report);
    conclude(&report, &project.sources, format)?;
    let again =
        |seen: &Project| Some(explain(seen, seen.cluster.member_in(&member.folder())?, path, &mut Report::default()));
    match text {
        Ok(text) => Ok(public_part(&project, &text, |seen| again(seen)?.ok())),
        Err(Invalid { cause, fix }) => {
            Err(Invalid::new(cause, public_part(&project, &fix, |seen| Some(again(seen)?.err()?.fix))).into())
        }
    }
}

fn one(name: &str, format: Format) -> Result<String, Failure> {
    let Some(code) = all_codes().find(|code| code.name == name) else {
        let otherwise = "run `swc-gen explain` to list the codes, or `swc-gen explain MANIFEST NODE PATH`";
        let fix = suggest(name, all_codes().map(|code| code.name), otherwise);
        return Err(Failure::Usage(Invalid::new(format!("there is no diagnostic code `{name}`"), fix)));
    };
    Ok(match format {
        Format::Human => {
            let waiver = if code.is_waivable {
                ""
            } else {
                "\nWhere it leaves a part of the bundle out, it cannot be waived.\n"
            };
            format!("{} ({})\n\n{}\n{waiver}\n{}", code.name, code.severity.name(), code.explanation, example(code))
        }
        Format::Markdown => format!("{TABLE_HEAD}{}", row(code)),
    })
}

/// A manifest that raises the code, and its fix. `cargo xtask generate` takes them from the tests.
fn example(code: &Code) -> &'static str {
    let mut examples = include_str!("../../templates/mistakes.txt").split("\n=== ");
    examples.find_map(|example| example.strip_prefix(code.name)?.strip_prefix('\n')).unwrap_or_default()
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
