//! `check --with-tools`: the programs that will read a node's files, asked for their verdict.
//!
//! They see copies in a scratch folder, with stand-ins for secrets and boot-time values, and change nothing else.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::blueprint::{Compiled, Content, File};
use crate::bundle::{AbsPath, Check, Family, Part, Sha256, UNIT_DIR, UNIT_DIRS, file_name, path_below};
use crate::diagnostic::{Code, Report, Span};
use crate::emit::Carrier;
use crate::resolve::hole_names;

crate::diagnostic::codes! {
    TOOL_ERROR = Error "tool-error",
        "With `--with-tools`, `ignition-validate`, `cloud-init schema`, `nft` or `kubeadm config validate` refuses a \
         file of the node. The program is this machine's, and may be of another version than the node's.";
    TOOL_WARNING = Warning "tool-warning",
        "With `--with-tools`, `systemd-analyze verify` complains about a unit, or a validator could not be run.";
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Tool {
    Systemd,
    Nft,
    CloudInit,
    Ignition,
    Kubeadm,
}

impl Tool {
    fn program(self) -> &'static str {
        match self {
            Self::Systemd => "systemd-analyze",
            Self::Nft => "nft",
            Self::CloudInit => "cloud-init",
            Self::Ignition => "ignition-validate",
            Self::Kubeadm => "kubeadm",
        }
    }

    fn command(self, program: &Path, folder: &Path, files: &[Input]) -> Command {
        let mut command = Command::new(if self == Self::Nft { Path::new("unshare") } else { program });
        match self {
            Self::Systemd => command
                .args(["verify", "--man=no", "--"])
                .env("SYSTEMD_UNIT_PATH", format!("{}:{}", folder.display(), UNIT_DIRS[1..].join(":"))),
            // Some faults show only when the rules are loaded, so nft gets a network of its own to load them into.
            Self::Nft => command.args(["--user", "--map-root-user", "--net"]).arg(program).arg("-f"),
            Self::CloudInit => command.args(["schema", "--config-file"]),
            Self::Ignition => &mut command,
            Self::Kubeadm => command.args(["config", "validate", "--config"]),
        };
        let names: BTreeSet<&str> = files.iter().map(|(name, _)| name.split(".d/").next().unwrap_or(name)).collect();
        command.args(names).current_dir(folder).env("LC_ALL", "C.UTF-8").stdin(Stdio::null());
        command
    }
}

/// A file's name in the scratch folder, and its bytes.
type Input = (String, Vec<u8>);

#[derive(Clone)]
struct Verdict {
    passed: bool,
    output: String,
}

type Question = (Tool, Vec<(String, Sha256)>);
type Pending = Arc<OnceLock<Result<Verdict, String>>>;

/// The validators of one run. Files that nodes share are looked at once.
#[derive(Default)]
pub struct Tools {
    verdicts: Mutex<HashMap<Question, Pending>>,
    missing: Mutex<BTreeSet<Tool>>,
}

impl Tools {
    /// `user_data` is the node's own kind, uncompressed.
    pub fn check(&self, compiled: &Compiled<'_>, user_data: Vec<u8>, report: &mut Report) {
        self.units(compiled, report);
        for (path, file) in &compiled.blueprint.files {
            if path.ends_with(".nft") {
                self.file(Tool::Nft, path, filled(compiled, file), file.origin, report);
            } else if path.ends_with(".yaml") && is_for_kubeadm(compiled, path, file) {
                self.file(Tool::Kubeadm, path, filled(compiled, file), file.origin, report);
            }
        }
        let carrier = Carrier::native(compiled.node.system());
        let tool = if carrier == Carrier::Ignition { Tool::Ignition } else { Tool::CloudInit };
        self.file(tool, carrier.file_name(), user_data, compiled.node.span(), report);
    }

    /// The programs that were wanted and are not installed.
    pub fn missing(&self) -> Vec<&'static str> {
        self.missing.lock().unwrap_or_else(PoisonError::into_inner).iter().map(|tool| tool.program()).collect()
    }

    fn file(&self, tool: Tool, path: &str, bytes: Vec<u8>, origin: Span, report: &mut Report) {
        let name = file_name(path);
        let Some(verdict) = self.ask(tool, &[(format!("./{name}"), bytes)], origin, report) else { return };
        // These say nothing of the file: the node has other interfaces, and a sandbox may allow no namespaces.
        let is_about_this_machine =
            ["Interface does not exist", "unshare:"].iter().any(|it| verdict.output.contains(it));
        if !verdict.passed {
            let (code, verb) =
                if is_about_this_machine { (TOOL_WARNING, "cannot check") } else { (TOOL_ERROR, "refuses") };
            let output: Vec<&str> = verdict.output.lines().filter(|line| !line.trim().is_empty()).take(6).collect();
            complain(code, origin, format!("{} {verb} {path}: {}", tool.program(), output.join("\n")), report);
        }
    }

    fn units(&self, compiled: &Compiled<'_>, report: &mut Report) {
        let files = &compiled.blueprint.files;
        let units = files
            .iter()
            .filter_map(|(path, file)| Some((path_below(path, UNIT_DIR)?.to_owned(), filled(compiled, file))));
        let is_unit = |(name, _): &Input| {
            name.split(".d/").next().is_some_and(|name| name.parse::<crate::bundle::UnitName>().is_ok())
        };
        let units: Vec<Input> = units.filter(is_unit).collect();
        let Some(verdict) = self.ask(Tool::Systemd, &units, compiled.node.span(), report) else { return };
        // This machine lacks the node's programs and packages.
        let is_relevant =
            |line: &&str| !["is not executable", "not found", "No such file"].iter().any(|it| line.contains(it));
        for line in verdict.output.lines().filter(is_relevant) {
            let mut parts = line.split(':');
            let (name, number) =
                (parts.next().unwrap_or_default(), parts.next().and_then(|it| it.parse::<usize>().ok()));
            let Some(file) = files.get(format!("{UNIT_DIR}/{name}").as_str()) else { continue };
            let span = number.map_or(file.origin, |number| file.origin.within(number.saturating_sub(1), 0, 0));
            if !report.sorted().iter().any(|known| (known.span.file, known.span.line) == (span.file, span.line)) {
                complain(TOOL_WARNING, span, format!("systemd-analyze says: {line}"), report);
            }
        }
    }

    fn ask(&self, tool: Tool, files: &[Input], origin: Span, report: &mut Report) -> Option<Verdict> {
        let Some(program) = installed(tool.program()) else {
            self.missing.lock().unwrap_or_else(PoisonError::into_inner).insert(tool);
            return None;
        };
        let key = (tool, files.iter().map(|(name, bytes)| (name.clone(), Sha256::of(bytes))).collect());
        let pending = self.verdicts.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let verdict = pending.get_or_init(|| run(tool, &program, files).map_err(|error| error.to_string()));
        let cannot = |error| complain(TOOL_WARNING, origin, format!("cannot run {}: {error}", tool.program()), report);
        verdict.clone().map_err(cannot).ok()
    }
}

fn is_for_kubeadm(Compiled { node, .. }: &Compiled<'_>, path: &AbsPath, file: &File) -> bool {
    if node.settings.files.contains_key(path) {
        String::from_utf8_lossy(&file.content.shown()).contains("kubeadm.k8s.io/")
    } else {
        path_below(path, &node.cluster.node_folder()).is_some_and(|name| name.starts_with("kubeadm-"))
    }
}

fn complain(code: &'static Code, span: Span, message: String, report: &mut Report) {
    let help =
        format!("correct the setting; or waive `{}` if the node's own version of the program differs", code.name);
    report.add(code, span, message, help);
}

fn installed(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())?;
    std::path::absolute(found).ok()
}

fn run(tool: Tool, program: &Path, files: &[Input]) -> io::Result<Verdict> {
    let folder = tempfile::tempdir()?;
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        std::fs::write(path, bytes)?;
    }
    let ran = tool.command(program, folder.path(), files).output()?;
    let output = String::from_utf8_lossy(&[ran.stderr, ran.stdout].concat()).into_owned();
    Ok(Verdict { passed: ran.status.success(), output: output.replace(&format!("{}/", folder.path().display()), "") })
}

/// The file with a plausible value in each hole.
fn filled(compiled: &Compiled<'_>, file: &File) -> Vec<u8> {
    let Content::Holed(template) = &file.content else { return file.content.shown().to_vec() };
    let fill = |part: &Part| match part {
        Part::Literal(bytes) => bytes.clone(),
        Part::Hole(name, _) => match compiled.blueprint.holes.get(name).and_then(|hole| hole.check.as_ref()) {
            Some(Check::Range(range)) => range.to_string(),
            Some(Check::Address(Family::Ipv4)) => "192.0.2.1".to_owned(),
            Some(Check::Address(Family::Ipv6)) => "2001:db8::1".to_owned(),
            Some(Check::Port) => "6443".to_owned(),
            _ => match &**name {
                hole_names::JOIN_TOKEN => "abcdef.0123456789abcdef".to_owned(),
                hole_names::JOIN_CA_HASH => format!("sha256:{}", Sha256::of(b"")),
                hole_names::JOIN_CERTIFICATE_KEY => Sha256::of(b"").to_string(),
                // A name, and also the secret half of a bootstrap token.
                _ => "abcdef0123456789".to_owned(),
            },
        }
        .into_bytes(),
    };
    template.parts().iter().flat_map(fill).collect()
}
