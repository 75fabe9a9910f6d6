//! The bootstrap unit, and how the executor that it runs reaches the node.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use minijinja::context;

use super::tasks::task_unit;
use super::{Builder, File, Published};
use crate::bundle::{
    AbsPath, Action, Arch, DONE_PATH, EMBEDDED_DIR, FINAL_FAULT_STATUS, INSTALLER_PATH, Pin, Sha256, UNIT_DIR,
};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{ExecutorDelivery, Url};
use crate::profile::System;
use crate::resolve::{Cluster, Node};
use crate::secrets::incompressible;
use crate::syntax::gzip::{Effort, gzip};
use crate::syntax::templates::builtin;
use crate::syntax::unit::{self, UnitFile};

crate::diagnostic::codes! {
    EXECUTOR_MISSING = Fatal "executor-missing",
        "The bundle must deliver `swc-boot`, and none was given for the node's architecture. Pass `--executor FILE`. \
         With `delivery.executor: release`, this `swc-gen` was built without a release to fetch it from.";
    EXECUTOR_NOT_STATIC = Warning "executor-not-static",
        "The executor to deliver is linked dynamically, and the oldest supported release of the node's system lacks \
         the C library that it needs. Waive this if your nodes run a later release that has it.";
    EXECUTOR_LIMIT = Warning "executor-limit",
        "Not every `swc-boot` can be given this bundle. It is too large to apply or update as an archive, though a \
         carrier can write its files; or a setting needs a newer executor than the one that an image may hold.";
    EXECUTOR_OTHER_ARCH = Warning "executor-other-arch",
        "The node has no `arch`. Its downloads are for one architecture and the only executor is for the other, so one \
         of them fails on any machine.";
}

pub const PASS_STATIC: &str = "pass a static swc-boot, such as a release's, with `--executor FILE`";
pub const NEWER_EXECUTOR: &str =
    "put this release's swc-boot in the image and waive this, or set `delivery.executor: download`";
pub const NO_RELEASE: &str = "this swc-gen was built from source, so it knows no release to fetch swc-boot from";
pub const INSTEAD_OF_RELEASE: &str = "use a released swc-gen, or set `delivery.executor: download` and \
    `delivery.baseUrl`, and publish the output's `downloads` folder there";

/// About what a release build comes to once it is compressed.
const STAND_IN_BYTES: usize = 900_000;

pub enum Executors {
    /// For golden trees: shown by name.
    Named,
    /// For `check`: as large as the real thing.
    StandIn,
    Real(BTreeMap<Arch, Executor>),
    /// For `executor: release`. A build from source has none.
    Released(Option<&'static Release>),
}

/// The executors that were published with this program.
pub struct Release {
    /// The folder that holds them, each under its [`file_name`].
    pub url: Url,
    pub sums: BTreeMap<Arch, Sha256>,
}

/// What a program needs of the system that it runs on.
pub enum CLibrary {
    /// It is static.
    Nothing,
    /// The least minor version of glibc 2.
    Glibc(u32),
    /// The path of a loader that no supported system has, such as musl's.
    Other(String),
}

impl CLibrary {
    /// Why the program may not run on `system`, as the end of a sentence.
    pub fn obstacle(&self, system: &System) -> Option<String> {
        let oldest = &system.oldest;
        match self {
            Self::Glibc(minor) if *minor > oldest.glibc => {
                Some(format!("needs glibc 2.{minor}, and {} has 2.{}", oldest.title, oldest.glibc))
            }
            Self::Other(loader) => Some(format!("needs the loader {loader:?}, which {} lacks", system.title)),
            Self::Nothing | Self::Glibc(_) => None,
        }
    }
}

pub struct Executor {
    pub bytes: Arc<[u8]>,
    pub sha256: Sha256,
    pub library: CLibrary,
    compressed: OnceLock<Arc<[u8]>>,
}

impl Executor {
    pub fn new(bytes: Vec<u8>, library: CLibrary) -> Self {
        Self { sha256: Sha256::of(&bytes), bytes: bytes.into(), library, compressed: OnceLock::new() }
    }

    fn compressed(&self) -> Arc<[u8]> {
        self.compressed.get_or_init(|| gzip(&self.bytes, Effort::Thorough).into()).clone()
    }
}

/// The bootstrap unit's commands, in systemd's syntax. One makes sure of the executor, since systemd would not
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
    // The executor, and then the bundle itself, may come from a server with one of the manifest's CAs.
    let trust = format!("test -e {DONE_PATH} || {} >/dev/null", node.system().trust.rebuild);
    let trust = (!node.settings.trust.is_empty()).then(|| format!("-{}", unit::command(["/bin/sh", "-c", &trust])));
    trust.into_iter().chain([check, unit::command([&*executor, "apply"])]).collect()
}

/// The files and folders without which the bootstrap unit does not start.
pub fn bootstrap_files(node: &Node<'_>) -> Vec<AbsPath> {
    let cluster = node.cluster;
    let trust = (!node.settings.trust.is_empty()).then_some(node.system().trust.folder);
    let others = [INSTALLER_PATH, EMBEDDED_DIR].into_iter().chain(trust).map(AbsPath::known);
    let unit = cluster.bootstrap_unit();
    let units = [unit.to_string(), format!("{unit}.d"), wants_drop_in(cluster)];
    let units = units.map(|name| AbsPath::known(format!("{UNIT_DIR}/{name}")));
    units.into_iter().chain(others).chain([cluster.preset_path()]).collect()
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
        deliver(b, delivery);
    }
}

/// A delivered or released executor is named by this and its architecture.
const NAME_PREFIX: &str = "swc-boot-";

pub fn file_name(arch: Arch) -> String {
    format!("{NAME_PREFIX}{arch}")
}

fn deliver(b: &mut Builder<'_>, delivery: Spanned<ExecutorDelivery>) {
    let origin = delivery.span;
    let wanted = b.node.settings.arch;
    let mut sums = Vec::new();
    for arch in Arch::ALL.into_iter().filter(|arch| wanted.is_none_or(|wanted| wanted.value == *arch)) {
        sums.extend(supply(b, arch, delivery).map(|sum| (arch, sum)));
    }
    match sums[..] {
        [] => report_missing(b, origin),
        [(only, _)] if wanted.is_none() => check_downloads(b, only, origin),
        _ => {}
    }
    let base_url = b.node.cluster.base_url().filter(|_| *delivery == ExecutorDelivery::Download);
    let release_url = (*delivery == ExecutorDelivery::Release).then_some(match &b.inputs.executors {
        Executors::Released(Some(release)) => release.url.trim_end_matches('/'),
        _ => "<URL of the release of swc-gen that writes the bundle>",
    });
    let script = builtin!("executor.sh").render(context! {
        executor => b.node.system().executor_path(),
        final_status => FINAL_FAULT_STATUS,
        base_url,
        release_url,
        name_prefix => NAME_PREFIX,
        embedded_dir => EMBEDDED_DIR,
        sums,
    });
    b.file(AbsPath::known(INSTALLER_PATH), File::new(script, origin));
}

/// Puts the executor for `arch` where the node will look for it, and gives its hash. `None` when there is none.
fn supply(b: &mut Builder<'_>, arch: Arch, delivery: Spanned<ExecutorDelivery>) -> Option<String> {
    static STAND_IN: OnceLock<Arc<[u8]>> = OnceLock::new();
    let name = file_name(arch);
    let is_embedded = *delivery == ExecutorDelivery::Embed;
    let (sum, embedded): (String, Option<Arc<[u8]>>) = match &b.inputs.executors {
        Executors::Named => {
            (format!("<sha256 of {name}>"), is_embedded.then(|| format!("<{name}>\n").into_bytes().into()))
        }
        Executors::StandIn => {
            let stand_in = || STAND_IN.get_or_init(|| incompressible("swc-boot", STAND_IN_BYTES).into()).clone();
            (Sha256::of(name.as_bytes()).to_string(), is_embedded.then(stand_in))
        }
        Executors::Released(release) => (release.as_ref()?.sums.get(&arch)?.to_string(), None),
        Executors::Real(executors) => {
            let executor = executors.get(&arch)?;
            if let Some(obstacle) = executor.library.obstacle(b.node.system()) {
                let span = b.node.settings.os.map_or(delivery.span, |os| os.span);
                b.report.add(EXECUTOR_NOT_STATIC, span, format!("the {arch} executor {obstacle}"), PASS_STATIC);
            }
            if !is_embedded {
                let bytes = executor.bytes.clone();
                b.out.published.push(Published { sha256: executor.sha256, name: name.clone(), bytes });
            }
            (executor.sha256.to_string(), is_embedded.then(|| executor.compressed()))
        }
    };
    if let Some(bytes) = embedded {
        b.file(AbsPath::known(format!("{EMBEDDED_DIR}/{name}.gz")), File::new(bytes, delivery.span));
    }
    Some(sum)
}

fn report_missing(b: &mut Builder<'_>, origin: Span) {
    if let Executors::Released(None) = b.inputs.executors {
        b.report.add(EXECUTOR_MISSING, origin, NO_RELEASE, INSTEAD_OF_RELEASE);
        return;
    }
    let wanted = b.node.settings.arch;
    let arch = wanted.map(|arch| format!(" for {arch}")).unwrap_or_default();
    let diagnostic =
        b.report.add(EXECUTOR_MISSING, origin, format!("there is no executor{arch} to deliver"), PASS_STATIC);
    if let Some(arch) = wanted {
        diagnostic.also(arch.span, "the node's architecture");
    }
}

/// Without `arch`, only a node's downloads can show that it is not a machine for the one executor there is.
fn check_downloads(b: &mut Builder<'_>, arch: Arch, origin: Span) {
    let is_for_other = |pin: &Pin| pin.arch.is_some_and(|pinned| pinned != arch);
    let download = b.steps.iter().map(|added| &added.step).find(|step| match &step.action {
        Action::Fetch(fetch) => !fetch.pins.is_empty() && fetch.pins.iter().all(is_for_other),
        _ => false,
    });
    if let Some(span) = download.map(|step| step.span) {
        let message = format!("the only executor is for {arch}, and this download is for another architecture");
        let help = "pass the node's own swc-boot with `--executor FILE`, and set `arch`";
        b.report.add(EXECUTOR_OTHER_ARCH, span, message, help).also(origin, "the executor is delivered here");
    }
}
