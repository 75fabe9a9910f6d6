//! Filling holes: each is resolved when a step first needs it, and once in a run.

mod address;
mod openbao;
mod value;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use super::console::conceal;
use super::fault::{BootError, Result};
use super::machine::Machine;
use super::process::{self, Environment, Output};
use crate::bundle::{CREDENTIAL_DIRS, Encoding, HoleName, Part, Plan, SECRET_DIR, Source, Template, Transform};

const LONGEST_COMMAND: Duration = Duration::from_secs(300);

pub struct Holes<'a> {
    machine: &'a Machine,
    plan: &'a Plan,
    values: BTreeMap<HoleName, Vec<u8>>,
    openbao: openbao::Secrets,
    /// The holes being resolved, outermost first.
    open: Vec<HoleName>,
    is_filling_environment: bool,
}

impl<'a> Holes<'a> {
    pub fn new(machine: &'a Machine, plan: &'a Plan) -> Self {
        Self {
            machine,
            plan,
            values: BTreeMap::new(),
            openbao: openbao::Secrets::default(),
            open: Vec::new(),
            is_filling_environment: false,
        }
    }

    /// Whether a template can be filled here: away from the node, only from the bundle's own files.
    pub fn can_fill(&self, template: &Template) -> bool {
        self.machine.is_live
            || self.plan.holes_behind([template]).values().all(|hole| match &hole.source {
                Source::File(path) => self.plan.files.contains_key(path) && self.machine.root.exists(path),
                source => matches!(source, Source::Text(_)),
            })
    }

    pub fn fill(&mut self, template: &Template) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        for part in template.parts() {
            match part {
                Part::Literal(bytes) => out.extend(bytes),
                Part::Hole(name, encoding) => {
                    let encoded = self.value(name).and_then(|value| value::encode(value, *encoding));
                    let encoded = encoded.map_err(|fault| fault.about(name))?;
                    if *encoding != Encoding::Raw && self.plan.hole_graph().is_secret(name) {
                        conceal(&encoded);
                    }
                    out.extend(encoded);
                }
            }
        }
        Ok(out)
    }

    pub fn text(&mut self, template: &Template) -> Result<String> {
        value::text(&self.fill(template)?).map(str::to_owned).map_err(|fault| fault.about(template))
    }

    fn word(&mut self, template: &Template) -> Result<OsString> {
        let bytes = self.fill(template)?;
        value::refuse_nul(&bytes).map_err(|fault| fault.about(template))?;
        Ok(OsString::from_vec(bytes))
    }

    pub fn words(&mut self, templates: &[Template]) -> Result<Vec<OsString>> {
        templates.iter().map(|template| self.word(template)).collect()
    }

    pub fn variables(&mut self, templates: &BTreeMap<String, Template>) -> Result<Environment> {
        templates.iter().map(|(name, template)| Ok((name.clone(), self.word(template)?))).collect()
    }

    /// The plan's environment. What is fetched to fill it goes without the variables that have holes.
    pub fn environment(&mut self) -> Result<Environment> {
        let is_nested = std::mem::replace(&mut self.is_filling_environment, true);
        let mut wanted = self.plan.environment.clone();
        wanted.retain(|_, template| {
            let behind = self.plan.holes_behind([&*template]);
            let is_circular = is_nested && !behind.is_empty() || self.open.iter().any(|name| behind.contains_key(name));
            !is_circular && self.can_fill(template)
        });
        let environment = self.variables(&wanted);
        self.is_filling_environment = is_nested;
        environment
    }

    /// Learns the secrets that lie in files, since a command may print one that no step has asked for.
    pub fn conceal_files(&self) {
        let root = &self.machine.root;
        let members = self.plan.files.keys().filter(|path| path.is_under(SECRET_DIR));
        let declared = self.plan.holes.values().filter_map(|hole| match &hole.source {
            Source::File(path) if hole.secret => Some(path),
            _ => None,
        });
        for path in members.chain(declared).filter(|path| root.follow(path).is_ok_and(|place| place.is_file())) {
            conceal(&root.read(path).ok().flatten().unwrap_or_default());
        }
    }

    fn value(&mut self, name: &HoleName) -> Result<Vec<u8>> {
        if let Some(known) = self.values.get(name) {
            return Ok(known.clone());
        }
        self.open.push(name.clone());
        let value = self.resolve(name);
        self.open.pop();
        let value = value?;
        self.values.insert(name.clone(), value.clone());
        Ok(value)
    }

    fn resolve(&mut self, name: &HoleName) -> Result<Vec<u8>> {
        let plan = self.plan;
        let hole =
            plan.holes.get(name).ok_or_else(|| BootError::lasting("no such hole", "compile the bundle again"))?;
        let is_secret = plan.hole_graph().is_secret(name);
        // Joined text and whole documents hold plain parts too, which are of use in messages.
        let is_wrapped = matches!(hole.source, Source::Text(_))
            || matches!(hole.transforms.first(), Some(Transform::JsonField(_) | Transform::EnvField(_)));
        let mut value = self.read(&hole.source, is_secret)?;
        if hole.secret && !is_wrapped {
            conceal(&value);
        }
        // An empty file is most often one that its writer has not finished.
        let is_unwritten = value.is_empty() && matches!(hole.source, Source::File(_));
        let or_unwritten = |fault| {
            if is_unwritten {
                BootError::not_yet("its file is still empty", "check what should write it")
            } else {
                fault
            }
        };
        for transform in &hole.transforms {
            value = value::transform(value, transform, self).map_err(or_unwritten)?;
        }
        if hole.secret || is_secret && !hole.transforms.is_empty() {
            conceal(&value);
        }
        if let Some(check) = &hole.check {
            value::check(&value, check, is_secret).map_err(or_unwritten)?;
        }
        Ok(value)
    }

    fn read(&mut self, source: &Source, is_secret: bool) -> Result<Vec<u8>> {
        let root = &self.machine.root;
        match source {
            Source::File(path) => root
                .read(path)?
                .ok_or_else(|| BootError::not_yet(format!("{path} does not exist yet"), "check what should write it")),
            Source::Command(command) => self.ask(command, is_secret),
            Source::Credential(name) => {
                let own = std::env::var("CREDENTIALS_DIRECTORY").ok();
                let mut folders = own.as_deref().into_iter().chain(CREDENTIAL_DIRS);
                folders.find_map(|folder| root.read(&format!("{folder}/{name}")).transpose()).unwrap_or_else(|| {
                    let help = format!("pass it to the machine, or write /etc/credstore/{name}");
                    Err(BootError::not_yet(format!("there is no credential {name}"), help))
                })
            }
            Source::Openbao { mount, path, field } => self.read_openbao(mount, path, field),
            Source::HostName => match rustix::system::uname().nodename().to_bytes() {
                b"" | b"(none)" | b"localhost" | b"localhost.localdomain" => {
                    Err(BootError::not_yet("the machine has no host name yet", "give it one by its metadata or DHCP"))
                }
                name => Ok(name.to_vec()),
            },
            Source::Address { family, range } => Ok(address::find(*family, *range)?.to_string().into_bytes()),
            Source::Text(template) => self.fill(template),
        }
    }

    fn ask(&mut self, command: &[Template], is_secret: bool) -> Result<Vec<u8>> {
        let words = self.words(command)?;
        let program = words.first().cloned().unwrap_or_default();
        let arguments = words.iter().skip(1);
        let name = program.to_string_lossy();
        let mut command = process::command(&program);
        command.args(arguments).envs(self.environment()?);
        self.conceal_files();
        let limit = self.machine.wait_limit.time_out(LONGEST_COMMAND);
        let cause = match process::run(&mut command, Output::Answer, Some(limit)) {
            Err(error) => format!("cannot run `{name}` yet: {error}"),
            Ok(finished) if !finished.succeeded() && is_secret => {
                format!("{}; its output may hold the secret, and is not shown", finished.ending(&name))
            }
            Ok(finished) if !finished.succeeded() => finished.account(&name),
            Ok(finished) if finished.answer.trim_ascii().is_empty() => format!("`{name}` has printed nothing yet"),
            Ok(finished) => return Ok(finished.answer),
        };
        Err(BootError::not_yet(cause, "run the command by hand to see what it lacks"))
    }
}
