//! A review tree's `INDEX`, one entry to a line. Users commit it, so its format is frozen.

use std::collections::BTreeMap;
use std::fmt;

use super::flow::{self, flow, skip};
use crate::bundle::{
    AbsPath, Hole, HoleGraph, HoleName, Mode, OpenBao, Outline, Repeat, Step, Template, UnitName, Written,
};
use crate::resolve::Recent;

const SECRET_ENDING: &str = " travels with the bundle";
/// Their settings are shown as YAML, a line of it to an entry.
pub const CARRIERS: [&str; 3] = ["cloud-init", "ignition", "network-config"];

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Os(String),
    Platform(String),
    Role(String),
    Address(String),
    PodRange(String),
    Label(String),
    Taint(String),
    BaseUrl(String),
    /// A secret or public half, or a file of public halves, and what stands for its value.
    Fingerprint(String, String),
    /// The `${{` in this file is only text.
    Literal(String),
    /// The hash of an entry that comes from a private file.
    Private(String),
    /// These two are in no stored index. `diff` adds them where both sides know them.
    Cluster(String),
    Detail(String),
    File {
        mode: Mode,
        user: String,
        group: String,
        path: AbsPath,
    },
    Secret(String),
    Published(String),
    Environment(String, Template),
    Hole(HoleName, Hole),
    OpenBao(OpenBao),
    Task(String, UnitName),
    Step(String, Step),
    Carrier(&'static str, String),
    /// A line that was edited by hand, or that a later release wrote.
    Unknown(String),
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Os(name) => write!(f, "os {name}"),
            Self::Platform(name) => write!(f, "platform {name}"),
            Self::Role(name) => write!(f, "role {name}"),
            Self::Address(address) => write!(f, "address {address}"),
            Self::PodRange(range) => write!(f, "pod-range {range}"),
            Self::Label(label) => write!(f, "label {label}"),
            Self::Taint(taint) => write!(f, "taint {taint}"),
            Self::BaseUrl(url) => write!(f, "base-url {url}"),
            Self::Fingerprint(name, value) => write!(f, "fingerprint {name} {value}"),
            Self::Literal(path) => write!(f, "literal {path}"),
            Self::Private(hash) => write!(f, "private {hash}"),
            Self::Cluster(name) => write!(f, "cluster {name}"),
            Self::Detail(detail) => write!(f, "output {detail}"),
            Self::File { mode, user, group, path } => write!(f, "file {mode} {user}:{group} {path}"),
            Self::Secret(name) => write!(f, "secret {name}{SECRET_ENDING}"),
            Self::Published(name) => write!(f, "published {name}"),
            Self::Environment(name, value) => write!(f, "environment {name} {}", flow(value)),
            Self::Hole(name, hole) => write!(f, "hole {name} {}", flow(hole)),
            Self::OpenBao(openbao) => write!(f, "openbao {}", flow(openbao)),
            Self::Task(name, unit) => write!(f, "task {name} {unit}"),
            Self::Step(task, step) => write!(f, "step {task} {}", step_line(step)),
            Self::Carrier(carrier, line) => write!(f, "{carrier} | {line}"),
            Self::Unknown(line) => f.write_str(line),
        }
    }
}

impl Entry {
    pub fn read(line: &str) -> Self {
        Self::read_known(line).unwrap_or_else(|| Self::Unknown(line.to_owned()))
    }

    fn read_known(line: &str) -> Option<Self> {
        let (kind, rest) = line.split_once(' ')?;
        let named = rest.split_once(' ');
        Some(match kind {
            "os" => Self::Os(rest.into()),
            "platform" => Self::Platform(rest.into()),
            "role" => Self::Role(rest.into()),
            "address" => Self::Address(rest.into()),
            "pod-range" => Self::PodRange(rest.into()),
            "label" => Self::Label(rest.into()),
            "taint" => Self::Taint(rest.into()),
            "base-url" => Self::BaseUrl(rest.into()),
            "fingerprint" => Self::Fingerprint(named?.0.into(), named?.1.into()),
            "literal" => Self::Literal(rest.into()),
            "private" => Self::Private(rest.into()),
            "cluster" => Self::Cluster(rest.into()),
            "output" => Self::Detail(rest.into()),
            "file" => {
                let (mode, rest) = named?;
                let (owner, path) = rest.split_once(' ')?;
                let (user, group) = owner.split_once(':')?;
                Self::File {
                    mode: mode.parse().ok()?,
                    user: user.into(),
                    group: group.into(),
                    path: path.parse().ok()?,
                }
            }
            "secret" => Self::Secret(rest.strip_suffix(SECRET_ENDING)?.into()),
            "published" => Self::Published(rest.into()),
            "environment" => Self::Environment(named?.0.into(), read_whole(named?.1)?),
            "hole" => Self::Hole(named?.0.parse().ok()?, read_whole(named?.1)?),
            "openbao" => Self::OpenBao(read_whole(rest)?),
            "task" => Self::Task(named?.0.into(), named?.1.parse().ok()?),
            "step" => Self::Step(named?.0.into(), read_step(named?.1)?),
            _ => Self::Carrier(CARRIERS.into_iter().find(|known| *known == kind)?, rest.strip_prefix("| ")?.into()),
        })
    }

    /// What stays the same in two forms of one entry, as before and after an edit.
    pub fn subject(&self) -> (std::mem::Discriminant<Self>, [&str; 2]) {
        (std::mem::discriminant(self), self.key())
    }

    /// What tells it from other entries of its kind.
    fn key(&self) -> [&str; 2] {
        match self {
            Self::Step(task, step) => [task, &step.name],
            Self::File { path, .. } => [path, ""],
            Self::Hole(name, _) => [name, ""],
            Self::Secret(name) | Self::Environment(name, _) | Self::Task(name, _) => [name, ""],
            Self::Fingerprint(name, _) | Self::Literal(name) => [name, ""],
            Self::Carrier(carrier, _) => [carrier, ""],
            Self::Os(_)
            | Self::Platform(_)
            | Self::Role(_)
            | Self::Address(_)
            | Self::PodRange(_)
            | Self::Label(_)
            | Self::Taint(_)
            | Self::BaseUrl(_)
            | Self::Private(_)
            | Self::Cluster(_)
            | Self::Detail(_)
            | Self::Published(_)
            | Self::OpenBao(_)
            | Self::Unknown(_) => ["", ""],
        }
    }
}

fn read_whole<T: serde::de::DeserializeOwned>(mut text: &str) -> Option<T> {
    let value = flow::read(&mut text)?;
    text.is_empty().then_some(value)
}

/// `"NAME" [once|always] [image] [watch [FILES]] ACTION: DETAILS`.
pub fn step_line(Step { name, repeat, watch, image, action }: &Step) -> String {
    let repeat = match repeat {
        Repeat::OnChange => "",
        Repeat::Never => "once ",
        Repeat::Always => "always ",
    };
    let image = if *image { "image " } else { "" };
    let watch = if watch.is_empty() { String::new() } else { format!("watch {} ", flow(watch)) };
    let action = flow(action);
    let action = action.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(&action);
    format!("{name:?} {repeat}{image}{watch}{action}")
}

fn read_step(mut text: &str) -> Option<Step> {
    let name = read_name(&mut text)?;
    let repeat = if skip(&mut text, "once ") {
        Repeat::Never
    } else if skip(&mut text, "always ") {
        Repeat::Always
    } else {
        Repeat::OnChange
    };
    let image = skip(&mut text, "image ");
    let watch = if skip(&mut text, "watch ") { flow::read(&mut text)? } else { Vec::new() };
    Some(Step { name, repeat, watch, image, action: read_whole(&format!("{{{}}}", text.trim_start()))? })
}

/// A string as Rust's `Debug` writes it, and the space after it.
fn read_name(text: &mut &str) -> Option<String> {
    let mut chars = text.strip_prefix('"')?.chars();
    let mut name = String::new();
    loop {
        name.push(match chars.next()? {
            '"' => break,
            '\\' => match chars.next()? {
                '0' => '\0',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' => {
                    let digits: String = chars.by_ref().skip(1).take_while(|c| *c != '}').collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                itself => itself,
            },
            plain => plain,
        });
    }
    *text = chars.as_str().strip_prefix(' ')?;
    Some(name)
}

/// A whole `INDEX`.
#[derive(Default)]
pub struct Index<'a> {
    pub lines: Vec<&'a str>,
    /// One for each line.
    pub entries: Vec<Entry>,
    holes: BTreeMap<HoleName, Hole>,
    openbao: Option<OpenBao>,
}

impl<'a> Index<'a> {
    /// A long line may list every node, so `recent` keeps it for the next index.
    pub fn read(text: &'a str, recent: &Recent<String, Entry>) -> Self {
        const LONG: usize = 1000;
        /// Bytes that tell one step's line from another's.
        const START: usize = 40;
        let mut index = Self { lines: text.lines().collect(), ..Self::default() };
        for line in text.lines() {
            let entry = match line.len() {
                ..LONG => Entry::read(line),
                _ => recent.answer(&line[..line.floor_char_boundary(START)], line.into(), |line| Entry::read(line)),
            };
            if let Entry::Hole(name, hole) = &entry {
                index.holes.insert(name.clone(), hole.clone());
            } else if let Entry::OpenBao(openbao) = &entry {
                index.openbao = Some(openbao.clone());
            }
            index.entries.push(entry);
        }
        index
    }

    /// The plan that the index describes.
    pub fn outline(&self) -> Outline<'_> {
        let holes = HoleGraph { holes: &self.holes, openbao: self.openbao.as_ref() };
        let mut outline = Outline { files: [].into(), holes, environment: Vec::new(), tasks: BTreeMap::new() };
        for entry in &self.entries {
            match entry {
                Entry::File { path, .. } => drop(outline.files.insert((**path).into())),
                Entry::Environment(_, value) => outline.environment.push(value),
                Entry::Step(task, step) => {
                    // The index lists a rendered file at its real path, and the bundle holds only its template.
                    if let Some((path, Written::Rendered)) = step.action.writes() {
                        outline.files.remove(&**path);
                    }
                    outline.tasks.entry(task.into()).or_default().push(step);
                }
                _ => {}
            }
        }
        outline
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::bundle::Plan;

    const ROOT: &str = env!("CARGO_MANIFEST_DIR");

    #[test]
    fn all_that_a_plan_can_hold_is_read_as_it_was_written() {
        let text = fs::read(Path::new(ROOT).join("tests/compatibility/plan-format-1/plan.json")).unwrap();
        let plan: Plan = serde_json::from_slice(&text).unwrap();
        let mut entries: Vec<Entry> = plan.steps().map(|step| Entry::Step("main".into(), step.clone())).collect();
        entries.extend(plan.holes.iter().map(|(name, hole)| Entry::Hole(name.clone(), hole.clone())));
        entries.extend(plan.openbao.clone().map(Entry::OpenBao));
        for text in ["", "1000", "true", "null", "a:", "a: b, c]}", "\"\\'", "\n\r\t\0\x1b\u{301}é\u{2028}", "once "] {
            let exec = crate::bundle::Exec {
                command: vec![text.into()],
                environment: [(text.into(), text.into())].into(),
                ..Default::default()
            };
            entries.push(Entry::Step("main".into(), crate::blueprint::step(text, crate::bundle::Action::Exec(exec))));
            entries.push(Entry::Environment("A".into(), text.into()));
        }
        for entry in entries {
            assert_eq!(Entry::read(&entry.to_string()), entry);
        }
    }

    #[test]
    fn every_committed_index_is_written_as_it_was_read() {
        let clusters = fs::read_dir(Path::new(ROOT).join("golden")).unwrap().flatten();
        let nodes = clusters.flat_map(|cluster| fs::read_dir(cluster.path().join("nodes"))).flatten().flatten();
        let text: String = nodes.map(|node| fs::read_to_string(node.path().join("INDEX")).unwrap()).collect();
        assert!(text.lines().count() > 500);
        for line in text.lines() {
            assert_eq!(Entry::read_known(line).map(|entry| entry.to_string()).as_deref(), Some(line));
        }
    }

    #[test]
    fn a_damaged_line_is_kept_as_it_is() {
        let deep = format!("openbao {}", "[".repeat(100_000));
        for line in ["", "<<<<<<< ours", "step main \"a", "step main \"a\" exec: {command: [\"é\\", "hole a {}", &deep]
        {
            assert_eq!(Entry::read(line), Entry::Unknown(line.into()));
        }
    }
}
