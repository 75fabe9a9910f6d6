//! `updates`: when the operating system updates itself, and reboots for that.

mod images;
mod packages;
pub mod rules;
mod schedule;

use minijinja::{Value, context};

use self::schedule::Schedule;
use crate::blueprint::kubelet::Kubelet;
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, SEARCH_PATH, full_search_path};
use crate::diagnostic::Span;
use crate::profile::Updater;
use crate::syntax::templates::Builtin;
use crate::syntax::unit::{self, UnitFile};

/// Of the generated units and script.
const NAME: &str = "os-updates";

pub(super) fn lower(b: &mut Builder<'_>, kubelet: Option<&Kubelet>) {
    let Some(schedule) = Schedule::of(b.node) else { return };
    let joined = joined_probe(b, kubelet);
    match b.node.system().updater {
        Updater::Apt => packages::apt(b, schedule, joined),
        Updater::Dnf => packages::dnf(b, schedule, joined),
        Updater::Zincati => images::zincati(b, schedule, joined),
        Updater::Locksmith => images::locksmith(b, schedule, joined),
    }
}

/// Succeeds once the node can reach the API. It does not ask for Ready, which takes a CNI that may come much later.
fn joined_probe(b: &Builder<'_>, kubelet: Option<&Kubelet>) -> Vec<String> {
    let kubectl = b.api.as_ref().map(|api| api.kubectl.clone()).or_else(|| kubelet.map(Kubelet::node_kubectl));
    match kubectl {
        Some(kubectl) => kubectl.into_iter().chain(["get", "--raw", "/readyz"].map(String::from)).collect(),
        None => vec!["true".to_owned()],
    }
}

/// Writes the script, and begins the unit that runs it.
fn script_unit(b: &mut Builder<'_>, job: &str, script: &Builtin, values: Value, origin: Span) -> UnitFile {
    let node = b.node;
    let path: AbsPath = node.cluster.node_file(&format!("{NAME}.sh"));
    let text = script.render(context! { executor => node.system().executor_path(), ..values });
    b.file(path.clone(), File::new(text, origin));
    let mut file = UnitFile::new(&format!("{} node: {job}", node.cluster.prefix()));
    let bin_dir = node.system().bin_dir;
    if !SEARCH_PATH.contains(&bin_dir) {
        file = file.service("Environment", format!("PATH={bin_dir}:{}", full_search_path()));
    }
    file.service("ExecStart", unit::command(["/bin/sh", &path]))
}
