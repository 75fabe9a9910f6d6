//! What commands share: reading the manifest, printing, and ending.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use crate::bundle::Invalid;
use crate::diagnostic::{Format, Report, Severity, render};
use crate::pipeline;
use crate::pipeline::starter::MANIFEST_FILE;
use crate::resolve::{Project, Variable};
use crate::source::Sources;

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
}

impl ManifestArgs {
    /// Ends the command only if too little could be read to go on.
    pub fn load(&self, format: Format) -> Result<(Project, Report), Failure> {
        let sources = Arc::new(Sources::new(&self.manifest));
        let mut report = Report::default();
        let Some(project) = pipeline::load(sources.clone(), &self.manifest, &self.vars, &mut report) else {
            if self.manifest.as_os_str() == MANIFEST_FILE && !self.manifest.exists() {
                note(&format!("note: there is no {MANIFEST_FILE} here; name a manifest, or run `swc-gen init`\n"));
            }
            conclude(&report, &sources, format)?;
            return Err(Failure::Found);
        };

        Ok((project, report))
    }
}

/// Prints the diagnostics, and fails if one is an error.
pub fn conclude(report: &Report, sources: &Sources, format: Format) -> Outcome {
    let text = render(report, sources, format);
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
