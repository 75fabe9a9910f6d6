//! What commands share: reading the manifest, printing, and ending.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use crate::bundle::Invalid;
use crate::diagnostic::{Format, Report, Severity, render};
use crate::pipeline;
use crate::pipeline::starter::MANIFEST_FILE;
use crate::pipeline::turn::Turn;
use crate::resolve::Project;
use crate::resolve::lock::Lock;
use crate::secrets::encryption;
use crate::source::{Request, Sight, Sources, Variable};

pub type Outcome = Result<(), Failure>;

pub enum Failure {
    /// Faults or differences, which have been printed.
    Found,
    /// A fault that belongs to no line of the manifest.
    Fault(Invalid),
    Usage(Invalid),
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::Fault(invalid)
    }
}

impl Failure {
    pub fn exit(self) -> ExitCode {
        if let Self::Fault(invalid) | Self::Usage(invalid) = &self {
            let red = anstyle::AnsiColor::BrightRed.on_default().bold();
            note(&format!("{red}error{red:#}: {}\n  = help: {}\n", invalid.cause, invalid.fix));
        }
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

#[derive(clap::Args)]
pub struct ManifestArgs {
    /// The cluster manifest, in YAML or JSON
    #[arg(default_value = MANIFEST_FILE)]
    pub manifest: PathBuf,
    /// Set a top-level variable
    #[arg(long = "var", value_name = "NAME=VALUE")]
    pub vars: Vec<Variable>,
    #[command(flatten)]
    pub confine: Confine,
}

#[derive(Clone, Default, clap::Args)]
pub struct Confine {
    /// Refuse a file outside this folder, under .git or among the secrets; for manifests that you do not trust
    #[arg(long, value_name = "DIR", value_parser = folder)]
    confine: Option<PathBuf>,
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    if Path::new(text).is_dir() { Ok(text.into()) } else { Err("name a folder that exists, such as the repository") }
}

impl ManifestArgs {
    pub fn request(&self) -> Request {
        Request {
            manifest: self.manifest.clone(),
            variables: self.vars.clone(),
            confine: self.confine.confine.clone(),
            secrets: Vec::from_iter(encryption::key_file()),
            ..Request::default()
        }
    }

    pub fn load(&self, format: Format) -> Result<(Project, Report), Failure> {
        self.load_with_secrets(None, format)
    }

    /// `secrets` is the folder of `--secrets`.
    pub fn load_with_secrets(&self, secrets: Option<&Path>, format: Format) -> Result<(Project, Report), Failure> {
        let mut request = self.request();
        request.secrets.extend(secrets.map(Into::into));
        load(request, format)
    }

    /// For a command that may write the lock file or `output`. It comes before the manifest is read.
    pub fn take_turn(&self, output: Option<&Path>) -> Result<Turn, Invalid> {
        let lock = Lock::path_beside(&self.manifest);
        take_turn(&Vec::from_iter(output.into_iter().chain([&*lock])))
    }
}

pub fn take_turn(paths: &[&Path]) -> Result<Turn, Invalid> {
    Turn::beside(paths, |folder| note(&format!("Waiting for another run that writes in {}\n", folder.display())))
}

/// Ends the command only if too little could be read to go on.
pub fn load(request: Request, format: Format) -> Result<(Project, Report), Failure> {
    let sources = Arc::new(Sources::new(request));
    let mut report = Report::default();
    let Some(project) = pipeline::load(sources.clone(), &mut report) else {
        let manifest = &sources.request.manifest;
        if manifest.as_os_str() == MANIFEST_FILE && !manifest.exists() {
            note(&format!("note: there is no {MANIFEST_FILE} here; name a manifest, or run `swc-gen init`\n"));
        }
        conclude(&report, &sources, format)?;
        return Err(Failure::Found);
    };
    Ok((project, report))
}

/// What `describe` says of the manifest without its private files. `whole` is what it has said with them.
pub fn public_part(project: &Project, whole: &str, describe: impl Fn(&Project) -> Option<String>) -> String {
    if !project.sources.has_more_than(Sight::NothingPrivate) {
        return whole.to_owned();
    }
    let public = project.seen_with(Sight::NothingPrivate).and_then(describe).unwrap_or_default();
    if public != whole {
        note("note: what comes from a private file is left out\n");
    }
    public
}

/// Prints the diagnostics, and fails if one is an error.
pub fn conclude(report: &Report, sources: &Sources, format: Format) -> Outcome {
    let text = render(&pipeline::private::withhold(report, sources), sources, format);
    if format == Format::Human {
        note(&text)
    } else {
        print(text.as_bytes())?
    }
    if report.count(Severity::Error) > 0 { Err(Failure::Found) } else { Ok(()) }
}

/// Writes a result to standard output. A reader that has stopped reading is no fault.
pub fn print(bytes: &[u8]) -> Outcome {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Invalid::new(format!("cannot write the output: {error}"), "check where it is sent").into())
        }
        _ => Ok(()),
    }
}

/// Writes progress or a diagnostic to standard error, in colour where that is wanted.
pub fn note(text: &str) {
    // There is nowhere left to say that this failed.
    anstream::stderr().write_all(text.as_bytes()).ok();
}
