//! The bootstrap unit, and how the executor that it runs reaches the node.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use minijinja::context;

use super::tasks::task_unit;
use super::{Builder, File, Published};
use crate::bundle::{AbsPath, Arch, EMBEDDED_DIR, FINAL_FAULT_STATUS, INSTALLER_PATH, Invalid, Sha256};
use crate::diagnostic::Span;
use crate::manifest::ExecutorDelivery;
use crate::secrets::incompressible;
use crate::syntax::templates::builtin;
use crate::syntax::unit::{self, UnitFile};

crate::diagnostic::codes! {
    EXECUTOR_MISSING = Error "executor-missing",
        "The bundle must deliver `swc-boot`, and none was given for the node's architecture. Pass `--executor FILE`.";
    EXECUTOR_NOT_STATIC = Warning "executor-not-static",
        "The executor to deliver is linked dynamically, so it runs only where the same or a newer C library is installed.";
}

/// About what a release build comes to once it is compressed.
const STAND_IN_BYTES: usize = 900_000;

pub enum Executors {
    /// For golden trees: shown by name.
    Named,
    /// For `check`: as large as the real thing.
    StandIn,
    Real(BTreeMap<Arch, Executor>),
}

pub struct Executor {
    pub bytes: Arc<[u8]>,
    pub sha256: Sha256,
    pub is_static: bool,
    compressed: OnceLock<Arc<[u8]>>,
}

impl Executors {
    /// Reads one file for each architecture. With none named, it takes the `swc-boot` beside this program, if any.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self, Invalid> {
        let mut executors = BTreeMap::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let (arch, executor) = Executor::read(path)?;
            if executors.insert(arch, executor).is_some() {
                let cause = format!("{} is a second executor for {arch}", path.display());
                return Err(Invalid::new(cause, "pass --executor once for each architecture"));
            }
        }
        if paths.is_empty() {
            let beside = std::env::current_exe().ok().map(|program| program.with_file_name("swc-boot"));
            executors.extend(beside.and_then(|path| Executor::read(&path).ok()));
        }
        Ok(Self::Real(executors))
    }
}

impl Executor {
    fn read(path: &Path) -> Result<(Arch, Self), Invalid> {
        let invalid = |cause: String| {
            Invalid::new(
                format!("{}: {cause}", path.display()),
                "pass a swc-boot that is built for x86_64 or aarch64 Linux",
            )
        };
        let bytes = std::fs::read(path).map_err(|error| invalid(error.to_string()))?;
        let (arch, is_static) = inspect_elf(&bytes).ok_or_else(|| invalid("this is no 64-bit Linux program".into()))?;
        Ok((arch, Self { sha256: Sha256::of(&bytes), bytes: bytes.into(), is_static, compressed: OnceLock::new() }))
    }

    fn compressed(&self) -> Arc<[u8]> {
        let compress = || {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&self.bytes).and_then(|()| encoder.finish()).expect("writing to memory succeeds").into()
        };
        self.compressed.get_or_init(compress).clone()
    }
}

/// The architecture of a little-endian ELF64 file, and whether it does without a loader.
fn inspect_elf(bytes: &[u8]) -> Option<(Arch, bool)> {
    const PT_INTERP: u64 = 3;
    let number = |at: u64, size: usize| {
        let field = bytes.get(usize::try_from(at).ok()?..)?.get(..size)?;
        Some(field.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    };
    let arch = match bytes.starts_with(b"\x7fELF\x02\x01").then(|| number(18, 2))?? {
        62 => Arch::X86_64,
        183 => Arch::Aarch64,
        _ => return None,
    };
    let (table, size, count) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
    Some((arch, (0..count).all(|index| number(table.saturating_add(index * size), 4) != Some(PT_INTERP))))
}

impl Builder<'_> {
    fn delivery(&self) -> (ExecutorDelivery, Span) {
        let written = self.node.cluster.manifest.delivery.executor;
        written.map_or((ExecutorDelivery::Image, self.node.span()), |delivery| (delivery.value, delivery.span))
    }

    /// The command that makes sure of the executor, since systemd would not say on the console why it cannot start.
    fn executor_check(&self) -> String {
        if self.delivery().0 != ExecutorDelivery::Image {
            return unit::command(["/bin/sh", INSTALLER_PATH]);
        }
        let executor = self.node.system().executor_path();
        let complaint = "is missing or of the wrong architecture: put it in the image, or set delivery.executor";
        let script = format!(
            "{executor} --version >/dev/null || {{ echo '{executor} {complaint}' >&2; exit {FINAL_FAULT_STATUS}; }}"
        );
        unit::command(["/bin/sh", "-c", &script])
    }
}

pub(super) fn lower(b: &mut Builder<'_>) {
    let (origin, cluster) = (b.node.span(), b.node.cluster);
    let name = cluster.bootstrap_unit();
    let description = format!("{} node: apply the first-boot bundle", cluster.prefix());
    let unit =
        task_unit(&description, &[b.executor_check(), unit::command([&*b.node.system().executor_path(), "apply"])])
            .needs("network-online.target");
    let own = b.known_unit(&name, origin);
    own.content.get_or_insert_with(|| unit.finish(origin));
    // Presets count only while there is no machine ID.
    let wanted = UnitFile::default().unit("Wants", &name).finish(origin);
    b.unit_file(&format!("multi-user.target.d/10-{}-node.conf", cluster.prefix()), &wanted);
    if b.delivery().0 != ExecutorDelivery::Image {
        deliver(b);
    }
}

fn deliver(b: &mut Builder<'_>) {
    static STAND_IN: OnceLock<Arc<[u8]>> = OnceLock::new();
    let ((delivery, origin), wanted) = (b.delivery(), b.node.settings.arch);
    let is_embedded = delivery == ExecutorDelivery::Embed;
    let mut sums = Vec::new();
    for arch in Arch::ALL.into_iter().filter(|arch| wanted.is_none_or(|wanted| wanted.value == *arch)) {
        let name = format!("swc-boot-{arch}");
        let (sum, embedded): (String, Option<Arc<[u8]>>) = match &b.inputs.executors {
            Executors::Named => {
                (format!("<sha256 of {name}>"), is_embedded.then(|| format!("<{name}>\n").into_bytes().into()))
            }
            Executors::StandIn => {
                let stand_in = || STAND_IN.get_or_init(|| incompressible("swc-boot", STAND_IN_BYTES).into()).clone();
                (Sha256::of(name.as_bytes()).to_string(), is_embedded.then(stand_in))
            }
            Executors::Real(executors) => {
                let Some(executor) = executors.get(&arch) else { continue };
                if !executor.is_static {
                    let help = "pass a release's static build with `--executor FILE`";
                    b.report.add(EXECUTOR_NOT_STATIC, origin, format!("the {arch} executor is not static"), help);
                }
                if !is_embedded {
                    b.out.published.push(Published {
                        sha256: executor.sha256,
                        name: name.clone(),
                        bytes: executor.bytes.clone(),
                    });
                }
                (executor.sha256.to_string(), is_embedded.then(|| executor.compressed()))
            }
        };
        if let Some(bytes) = embedded {
            b.file(AbsPath::known(format!("{EMBEDDED_DIR}/{name}.gz")), File::new(bytes, origin));
        }
        sums.push((arch, sum));
    }
    if sums.is_empty() {
        let arch = wanted.map(|arch| format!(" for {arch}")).unwrap_or_default();
        let message = format!("there is no executor{arch} to deliver");
        b.report.add(EXECUTOR_MISSING, origin, message, "pass a static swc-boot with `--executor FILE`");
    }
    let base_url = b.node.cluster.manifest.delivery.base_url.as_ref().filter(|_| !is_embedded);
    let script = builtin!("executor.sh").render(context! {
        executor => b.node.system().executor_path(),
        final_status => FINAL_FAULT_STATUS,
        base_url => base_url.map(|url| url.trim_end_matches('/')),
        embedded_dir => EMBEDDED_DIR,
        sums,
    });
    b.file(AbsPath::known(INSTALLER_PATH), File::new(script, origin));
}
