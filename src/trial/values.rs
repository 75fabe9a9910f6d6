//! Secrets and facts: the trial's own, those that the user gives, and how each reaches its node.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Options;
use super::limits::NOT_IMITATED;
use crate::blueprint::Compiled;
use crate::boot::console::conceal;
use crate::bundle::{AbsPath, Invalid, Source, VOLATILE_CREDENTIALS};
use crate::diagnostic::{Report, suggest};
use crate::resolve::{Member, Project};
use crate::secrets::{self, Material};

const REPLACEMENTS: &str = "/run/swc-try-values";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Secret,
    Fact,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Secret => "secret",
            Self::Fact => "fact",
        }
    }

    fn usage(self, name: &str) -> String {
        format!("`--{} {name}={}`", self.word(), if self == Self::Secret { "FILE" } else { "VALUE" })
    }
}

/// A value from the command line.
struct Given {
    kind: Kind,
    /// `None` for every node.
    node: Option<String>,
    name: String,
    value: Arc<[u8]>,
}

/// A file that the agent writes at each boot.
pub struct Delivery {
    pub path: AbsPath,
    pub value: Arc<[u8]>,
}

impl Given {
    /// `[NODE:]NAME=FILE`. No message repeats the text, in case it holds the secret itself.
    fn secret(text: &str) -> Result<Self, Invalid> {
        let mut given = Self::parse(Kind::Secret, text)?;
        let path = String::from_utf8_lossy(&given.value).into_owned();
        let bytes = std::fs::read(path).map_err(|error| {
            let cause = format!("cannot read the file that `--secret` gives for `{}`: {error}", given.name);
            Invalid::new(cause, "name a file that holds the secret: its value must not be on a command line")
        })?;
        if bytes.trim_ascii().is_empty() {
            let cause = format!("the file that `--secret` gives for `{}` is empty", given.name);
            return Err(Invalid::new(cause, "put the secret's value there"));
        }
        conceal(&bytes);
        given.value = bytes.into();
        Ok(given)
    }

    /// `[NODE:]NAME=VALUE`.
    fn parse(kind: Kind, text: &str) -> Result<Self, Invalid> {
        let Some((key, value)) = text.split_once('=') else {
            let fix = format!("write {}, or {} for one node", kind.usage("NAME"), kind.usage("NODE:NAME"));
            return Err(Invalid::new(format!("`--{}` lacks a `=`", kind.word()), fix));
        };
        let (node, name) = key.split_once(':').map_or((None, key), |(node, name)| (Some(node.to_owned()), name));
        Ok(Self { kind, node, name: name.to_owned(), value: value.as_bytes().into() })
    }
}

/// What the user gives, beside what the started nodes declare and `swc-gen secrets` would make.
pub struct Values {
    given: Vec<Given>,
    /// `--secrets`.
    folder: Option<PathBuf>,
    facts: BTreeSet<String>,
    secrets: BTreeSet<String>,
    /// The secrets that travel in the bundle, whoever makes them.
    carried: BTreeSet<String>,
    /// Those of them that nothing makes or gives.
    random: BTreeSet<String>,
}

impl Values {
    /// A failure is one of usage.
    pub fn read(project: &Project, members: &[&Member], options: &Options) -> Result<Self, Invalid> {
        let secrets = options.secret.iter().map(|text| Given::secret(text));
        let facts = options.fact.iter().map(|text| Given::parse(Kind::Fact, text));
        let generated = secrets::generated_names(&project.cluster);
        let mut values = Self {
            given: secrets.chain(facts).collect::<Result<_, _>>()?,
            folder: options.secrets.clone(),
            facts: BTreeSet::new(),
            secrets: generated.clone(),
            carried: generated.clone(),
            random: BTreeSet::new(),
        };
        for member in members {
            // Compiling reports the mistakes.
            let node = project.node(member, &mut Report::default());
            values.facts.extend(node.facts.keys().map(ToString::to_string));
            for (name, secret) in &node.secrets {
                values.secrets.insert(name.to_string());
                if secret.is_carried() {
                    values.carried.insert(name.to_string());
                } else {
                    values.carried.remove(&*name.value);
                }
            }
        }
        if values.folder.is_none() {
            let is_missing = |name: &&String| values.find(Kind::Secret, None, name).is_none();
            values.random = values.carried.difference(&generated).filter(is_missing).cloned().collect();
        }
        Ok(values)
    }

    /// The last one given counts.
    fn find(&self, kind: Kind, node: Option<&str>, name: &str) -> Option<&Arc<[u8]>> {
        let given = self.given.iter().rfind(|it| it.kind == kind && it.name == name && it.node.as_deref() == node);
        given.map(|given| &given.value)
    }

    /// A failure is one of usage.
    pub fn check(&self, members: &[&Member]) -> Result<(), Invalid> {
        let nodes = || members.iter().map(|member| &*member.name.value);
        for Given { kind, node, name, .. } in &self.given {
            let known = if *kind == Kind::Secret { &self.secrets } else { &self.facts };
            if !known.contains(name) {
                let fix = suggest(name, known.iter().map(String::as_str), "check the name against the manifest");
                return Err(Invalid::new(format!("the manifest has no {} `{name}`", kind.word()), fix));
            }
            let Some(node) = node else { continue };
            if nodes().all(|started| started != node) {
                let fix = suggest(node, nodes(), "name one of the nodes that are started");
                return Err(Invalid::new(format!("`{name}` is given for `{node}`, which is not started"), fix));
            }
            if *kind == Kind::Secret && self.carried.contains(name) {
                let cause = format!("the secret `{name}` travels in the bundle, so all nodes share it");
                return Err(Invalid::new(cause, format!("write {}", kind.usage(name))));
            }
        }
        Ok(())
    }

    /// The real secrets in `folder`, or else new ones that exist only in memory. Given ones lie above both.
    pub fn material(&self, project: &Project) -> Result<Material, Invalid> {
        let for_all = self.given.iter().filter(|given| given.kind == Kind::Secret && given.node.is_none());
        let files: BTreeMap<_, _> = for_all.map(|given| (given.name.clone(), given.value.clone())).collect();
        match &self.folder {
            Some(folder) if !folder.is_dir() => {
                let cause = format!("the secrets folder {} does not exist", folder.display());
                Err(Invalid::new(cause, "check the path, or leave `--secrets` out to use throwaway secrets"))
            }
            Some(folder) => Ok(Material::load(project, Some(folder))?.overlaid(files)),
            None => Material::throwaway(project, files, &self.random),
        }
    }

    /// The files that give a node the boot-time values that the trial has.
    ///
    /// No file can answer for a command or for OpenBao, so there the plan is changed to read one.
    pub fn supply(&self, compiled: &mut Compiled<'_>, material: &Material, limits: &mut Report) -> Vec<Delivery> {
        let node: &str = &compiled.node.member.name;
        let blueprint = &mut compiled.blueprint;
        let mut deliveries = Vec::new();
        for (hole_name, hole) in &mut blueprint.holes {
            let (kind, name) = match hole_name.split_once('.') {
                Some(("secrets", name)) => (Kind::Secret, name),
                Some(("facts", name)) => (Kind::Fact, name),
                _ => continue,
            };
            let known = material.find(name).filter(|_| kind == Kind::Secret);
            let value = self.find(kind, Some(node), name).or(self.find(kind, None, name)).or(known);
            if let Some(value) = value.filter(|_| kind == Kind::Secret) {
                conceal(value);
            }
            let origin = blueprint.hole_origins[hole_name];
            if kind == Kind::Secret && blueprint.secrets.contains_key(name) {
                if self.random.contains(name) {
                    let help = format!("if its value matters, give it with {}", kind.usage(name));
                    limits.add(NOT_IMITATED, origin, format!("the secret `{name}` is a random word"), help);
                }
                continue;
            }
            let source = match &hole.source {
                Source::File(path) => format!("the file {path}"),
                Source::Credential(credential) => format!("the credential {credential}"),
                Source::Openbao { .. } => "OpenBao".to_owned(),
                _ => "a command".to_owned(),
            };
            let Some(value) = value else {
                if !matches!(&hole.source, Source::File(path) if blueprint.files.contains_key(path)) {
                    let help = format!("if the node cannot get it by itself, give it with {}", kind.usage(name));
                    limits.add(NOT_IMITATED, origin, format!("the {} `{name}` comes from {source}", kind.word()), help);
                }
                continue;
            };
            let path = match &hole.source {
                Source::File(path) => path.clone(),
                Source::Credential(credential) => AbsPath::known(format!("{VOLATILE_CREDENTIALS}/{credential}")),
                _ => {
                    let message = format!("the {} `{name}` is not asked of {source}", kind.word());
                    limits.add(NOT_IMITATED, origin, message, "in this one point the plan is changed: it reads a file");
                    let path = AbsPath::known(format!("{REPLACEMENTS}/{hole_name}"));
                    hole.source = Source::File(path.clone());
                    path
                }
            };
            deliveries.push(Delivery { path, value: value.clone() });
        }
        deliveries
    }
}
