//! The bootstrap unit, and how the executor that it runs reaches the node.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use minijinja::context;

use super::tasks::task_unit;
use super::{Builder, File, Published};
use crate::bundle::{AbsPath, Arch, EMBEDDED_DIR, FINAL_FAULT_STATUS, INSTALLER_PATH, Sha256, UNIT_DIR};
use crate::diagnostic::Span;
use crate::manifest::ExecutorDelivery;
use crate::resolve::{Cluster, Node};
use crate::secrets::incompressible;
use crate::syntax::gzip::{Effort, gzip};
use crate::syntax::templates::builtin;
use crate::syntax::unit::{self, UnitFile};

crate::diagnostic::codes! {
    EXECUTOR_MISSING = Fatal "executor-missing",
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

impl Executor {
    pub fn new(bytes: Vec<u8>, is_static: bool) -> Self {
        Self { sha256: Sha256::of(&bytes), bytes: bytes.into(), is_static, compressed: OnceLock::new() }
    }

    fn compressed(&self) -> Arc<[u8]> {
        self.compressed.get_or_init(|| gzip(&self.bytes, Effort::Thorough).into()).clone()
    }
}

/// The bootstrap unit's commands, in systemd's syntax. The first makes sure of the executor, since systemd would not
/// say on the console why it cannot start.
pub fn bootstrap_commands(node: &Node<'_>) -> Vec<String> {
    let executor = node.system().executor_path();
    let check = if node.cluster.executor_delivery() == ExecutorDelivery::Image {
        let complaint = "is missing or of the wrong architecture: put it in the image, or set delivery.executor";
        let script = format!(
            "{executor} --version >/dev/null || {{ echo '{executor} {complaint}' >&2; exit {FINAL_FAULT_STATUS}; }}"
        );
        unit::command(["/bin/sh", "-c", &script])
    } else {
        unit::command(["/bin/sh", INSTALLER_PATH])
    };
    vec![check, unit::command([&*executor, "apply"])]
}

/// The files and folders without which the bootstrap unit does not start.
pub fn bootstrap_files(cluster: &Cluster) -> Vec<AbsPath> {
    let unit = cluster.bootstrap_unit();
    let units = [unit.to_string(), format!("{unit}.d"), wants_drop_in(cluster)];
    let units = units.map(|name| AbsPath::known(format!("{UNIT_DIR}/{name}")));
    units.into_iter().chain([INSTALLER_PATH, EMBEDDED_DIR].map(AbsPath::known)).chain([cluster.preset_path()]).collect()
}

fn wants_drop_in(cluster: &Cluster) -> String {
    format!("multi-user.target.d/10-{}-node.conf", cluster.prefix())
}

pub(super) fn lower(b: &mut Builder<'_>) {
    let origin = b.node.span();
    let cluster = b.node.cluster;
    let name = cluster.bootstrap_unit();
    let description = format!("{} node: apply the first-boot bundle", cluster.prefix());
    let unit = task_unit(&description, &bootstrap_commands(b.node)).needs("network-online.target");
    let own = b.known_unit(&name, origin);
    own.content.get_or_insert_with(|| unit.finish(origin));
    // Presets count only while there is no machine ID.
    let wanted = UnitFile::default().unit("Wants", &name).finish(origin);
    b.unit_file(&wants_drop_in(cluster), &wanted);
    if let Some(delivery) = cluster.manifest.delivery.executor
        && delivery.value != ExecutorDelivery::Image
    {
        deliver(b, delivery.value == ExecutorDelivery::Embed, delivery.span);
    }
}

/// A delivered executor is named by this and its architecture.
const NAME_PREFIX: &str = "swc-boot-";

fn deliver(b: &mut Builder<'_>, is_embedded: bool, origin: Span) {
    static STAND_IN: OnceLock<Arc<[u8]>> = OnceLock::new();
    let wanted = b.node.settings.arch;
    let mut sums = Vec::new();
    for arch in Arch::ALL.into_iter().filter(|arch| wanted.is_none_or(|wanted| wanted.value == *arch)) {
        let name = format!("{NAME_PREFIX}{arch}");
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
    let base_url = b.node.cluster.base_url().filter(|_| !is_embedded);
    let script = builtin!("executor.sh").render(context! {
        executor => b.node.system().executor_path(),
        final_status => FINAL_FAULT_STATUS,
        base_url,
        name_prefix => NAME_PREFIX,
        embedded_dir => EMBEDDED_DIR,
        sums,
    });
    b.file(AbsPath::known(INSTALLER_PATH), File::new(script, origin));
}
