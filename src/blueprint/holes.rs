//! Holes: how they are defined, and those that the manifest itself declares.

use std::borrow::Borrow;

use super::pack::secret_path;
use super::{Builder, SECRET_EXPOSED, TaskId};
use crate::bundle::{AbsPath, Check, Family, Hole, HoleGraph, HoleName, Source, Template, Transform};
use crate::diagnostic::Span;
use crate::manifest::{Command, Fact, Secret};
use crate::resolve::{Addresses, hole_names};
use crate::secrets::sops::{self, SopsKey};
use crate::source::codes::KEY_MISSING;
use crate::syntax::Text;

pub(super) struct Definition {
    pub hole: Hole,
    /// The task that can wait for the value, when `main` cannot.
    pub task: Option<TaskId>,
    /// The build-time secret that must travel with the bundle for it.
    pub carried: Option<String>,
    pub origin: Span,
}

impl Hole {
    pub fn new(source: Source) -> Self {
        Self { source, secret: false, transforms: Vec::new(), check: None }
    }

    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub fn then(mut self, transform: Transform) -> Self {
        self.transforms.push(transform);
        self
    }

    pub fn checked(self, check: Check) -> Self {
        Self { check: Some(check), ..self }
    }
}

impl Borrow<Hole> for Definition {
    fn borrow(&self) -> &Hole {
        &self.hole
    }
}

impl Builder<'_> {
    /// Defines a hole, or defines it anew. One that nothing uses is left out of the plan.
    pub fn hole(&mut self, name: &str, hole: Hole, origin: Span) -> Text {
        self.holes.insert(HoleName::known(name), Definition { hole, task: None, carried: None, origin });
        Text::hole(name)
    }

    /// Defines a hole that only `task` may wait for, since its value comes after the units start.
    /// Files that hold it are written by that task.
    pub fn late_hole(&mut self, name: &str, hole: Hole, task: TaskId, origin: Span) -> Text {
        self.holes.insert(HoleName::known(name), Definition { hole, task: Some(task), carried: None, origin });
        Text::hole(name)
    }

    /// A secret that `swc-gen secrets` makes. It travels with the bundle, unless the manifest declares it.
    pub fn generated_secret(&mut self, name: &str, origin: Span) -> Text {
        let hole = format!("secrets.{name}");
        if !self.holes.contains_key(hole.as_str()) {
            self.carry(name, Vec::new(), origin);
        }
        Text::hole(&hole)
    }

    fn carry(&mut self, name: &str, transforms: Vec<Transform>, origin: Span) {
        let hole = Hole { transforms, ..Hole::new(Source::File(AbsPath::known(secret_path(name)))).secret() };
        let definition = Definition { hole, task: None, carried: Some(name.to_owned()), origin };
        self.holes.insert(HoleName::known(format!("secrets.{name}")), definition);
    }

    pub(super) fn hole_graph(&self) -> HoleGraph<'_, Definition> {
        HoleGraph { holes: &self.holes, openbao: self.out.openbao.as_ref() }
    }

    /// The secret, if any, that these holes hold.
    pub fn secret_among<'h>(&self, names: impl IntoIterator<Item = &'h str>) -> Option<HoleName> {
        self.hole_graph().secret_among(names).cloned()
    }

    /// The task that must wait for these holes, if `main` cannot.
    pub fn late_task<'h>(&self, names: impl IntoIterator<Item = &'h str>) -> Option<TaskId> {
        self.hole_graph().behind(names).into_iter().find_map(|(_, definition)| definition.task)
    }

    /// Refuses a secret in a word of a command line.
    pub fn refuse_secret_argument(&mut self, word: &Text, span: Span) {
        let is_declared = |name: &&str| hole_names::is_secret(name);
        let secret = word.holes().find(is_declared).map(str::to_owned);
        if let Some(secret) = secret.or_else(|| self.secret_among(word.holes()).map(|name| name.to_string())) {
            let message = format!("`{secret}` would be on a command line, which any user can read");
            self.report.add(SECRET_EXPOSED, span, message, "pass it through `environment`, or in a file");
        }
    }

    /// A command of the manifest, for the plan.
    pub fn command(&mut self, command: &Command) -> Vec<Template> {
        for word in command.words() {
            self.refuse_secret_argument(word, word.span);
        }
        command.words().iter().map(|word| word.raw()).collect()
    }
}

pub(super) fn define(b: &mut Builder<'_>) {
    let node = b.node;
    if node.member.elastic {
        b.hole(
            hole_names::NODE_NAME,
            Hole::new(Source::HostName).then(Transform::Lowercase).checked(Check::Name),
            node.span(),
        );
    }
    if let Addresses::Auto(origin) = node.member.addresses {
        for (index, family) in node.cluster.address_families().into_iter().enumerate() {
            let ranges = node.cluster.manifest.network.iter().flat_map(|network| &network.node_ranges);
            let range = ranges.map(|range| range.0).find(|range| Family::of(range.addr()) == family);
            let hole = Hole::new(Source::Address { family, range }).checked(Check::Address(family));
            b.hole(&hole_names::address(index), hole, origin);
        }
    }
    for (name, secret) in &node.secrets {
        define_secret(b, name, secret, name.span);
    }
    for (name, fact) in &node.facts {
        define_fact(b, name, fact, name.span);
    }
    for (name, &origin) in &node.encoded_holes {
        if let Some(text) = crate::source::encoded_text(name) {
            b.hole(name, Hole::new(Source::Text(text.raw())).then(Transform::Base64), origin);
        }
    }
}

fn define_secret(b: &mut Builder<'_>, name: &str, secret: &Secret, origin: Span) {
    let Secret { file, command, credential, openbao, build, sops, key, trim } = secret;
    let keys = [
        ("file", file.is_some()),
        ("command", command.is_some()),
        ("credential", credential.is_some()),
        ("openbao", openbao.is_some()),
        ("build", *build),
        ("sops", sops.is_some()),
    ];
    b.exactly_one(&keys, origin);
    if let Some(key) = key.as_ref().filter(|_| sops.is_none()) {
        b.report.add(KEY_MISSING, key.span, "`key` names a value in a sops file", "add `sops: FILE`, or remove `key`");
    }
    let in_sops = SopsKey::of(secret, b.sources).zip(sops::fingerprint(secret, b.sources, b.report));
    b.out.in_sops.extend(in_sops.map(|found| (name.to_owned(), found)));
    let transforms = trim.then_some(Transform::Trim).into_iter().collect();
    let source = if let Some(path) = file {
        Source::File(path.value.clone())
    } else if let Some(command) = command {
        Source::Command(b.command(command))
    } else if let Some(credential) = credential {
        Source::Credential(credential.to_string())
    } else if let Some(field) = openbao {
        if b.node.cluster.manifest.openbao.is_none() {
            let help = "add `openbao` with `address` and `login` at the top level";
            b.report.add(KEY_MISSING, field.span, "nothing says how to reach OpenBao", help);
        }
        Source::Openbao { mount: field.mount.raw(), path: field.path.raw(), field: field.field.clone() }
    } else if secret.is_carried() {
        return b.carry(name, transforms, origin);
    } else {
        return;
    };
    b.hole(&format!("secrets.{name}"), Hole { transforms, ..Hole::new(source).secret() }, origin);
}

fn define_fact(b: &mut Builder<'_>, name: &str, fact: &Fact, origin: Span) {
    b.exactly_one(&[("file", fact.file.is_some()), ("command", fact.command.is_some())], origin);
    let source = match (&fact.file, &fact.command) {
        (Some(path), _) => Source::File(path.value.clone()),
        (None, Some(command)) => Source::Command(b.command(command)),
        (None, None) => return,
    };
    let transforms = fact.trim.unwrap_or(true).then_some(Transform::Trim).into_iter().collect();
    b.hole(&format!("facts.{name}"), Hole { transforms, ..Hole::new(source) }, origin);
}
