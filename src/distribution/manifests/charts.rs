//! Helm charts among `kubernetes.manifests`, and the `helm` that installs them.

use minijinja::context;
use serde_json::json;

use crate::blueprint::kubelet::ApiAccess;
use crate::blueprint::pins::go_arch;
use crate::blueprint::{Builder, Content, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Exec, Fetch, Mode, Step, Unpack};
use crate::diagnostic::Spanned;
use crate::distribution::programs::{archive_folder, release_pins};
use crate::manifest::{Chart, Name, ProgramDownload};
use crate::resolve::Node;
use crate::syntax::data;
use crate::syntax::templates::builtin;

/// Starts the name of each step that installs a chart.
const INSTALLING: &str = "install the chart ";
const SCRIPT: &str = "chart.sh";

pub fn helm<'a>(node: &Node<'a>) -> Option<&'a Spanned<ProgramDownload>> {
    node.cluster.manifest.kubernetes.as_ref()?.helm.as_ref()
}

/// Brings `helm` and the script, if there is a chart. A slow download must not keep the node itself from joining.
pub(super) fn prepare(b: &mut Builder<'_>, task: TaskId, api: &ApiAccess) {
    let node = b.node;
    let Some(helm) = helm(node).filter(|_| node.manifests.values().any(|it| it.chart.is_some())) else { return };
    let version = helm.version;
    let pins = release_pins(b, helm.url.as_ref(), helm.sha256.as_ref(), version.span, |arch| {
        format!("https://get.helm.sh/helm-v{version}-linux-{}.tar.gz", go_arch(arch))
    });
    let folder = archive_folder(node, "helm");
    let values = context! { helm => format!("{folder}/helm"), kubectl => api.kubectl, kubeconfig => api.kubeconfig, prefix => node.cluster.prefix() };
    b.file(node.cluster.node_file(SCRIPT), File::new(builtin!("chart.sh").render(values), helm.span));
    let fetch = Fetch { unpack: Some(Unpack { strip: 1 }), ..Fetch::new(folder, pins, Mode::PROGRAM) };
    b.step(task, Phase::Downloads, fetch.into_step(), version.span);
}

/// Adds the chart's files, and gives the step that installs it.
pub(super) fn place(b: &mut Builder<'_>, task: TaskId, name: &Spanned<Name>, chart: &Chart) -> Step {
    let node = b.node;
    let path = |ending: &str| -> AbsPath { node.cluster.node_file(&format!("charts/{name}.{ending}")) };
    let (archive, values) = (path("tgz"), path("yaml"));
    let pins = b.pin(Spanned::new(&chart.url, chart.url.span), chart.sha256.map(|it| it.value)).into_iter().collect();
    b.step(task, Phase::Downloads, Fetch::new(archive.clone(), pins, Mode::FILE).into_step(), chart.url.span);

    let document = chart.values.as_ref().map_or_else(|| json!({}), |values| values.0.to_json());
    let file = File::new(data::yaml([&document]), name.span).with_mode(Mode::SECRET);
    let has_holes = matches!(file.content, Content::Holed(_));
    b.file(values.clone(), if has_holes { file.in_task(task, Phase::Files) } else { file });

    let namespace = chart.namespace.as_ref().map_or("default", |namespace| &namespace.value);
    let (lock, script) = (format!("/run/swc-chart-{name}.lock"), node.cluster.node_file(SCRIPT));
    let command = exec(["flock", &lock, "sh", &script, name, namespace, &archive, &values, node.name.as_marked()]);
    // Its hooks may need a worker that is powered on much later, so no failure is final.
    let action = Action::Exec(Exec { forever: true, ..command });
    Step { watch: vec![archive, values], ..step(format!("{INSTALLING}{namespace}/{name}"), action) }
}

/// The namespace and the name of the release that a step installs.
pub fn release_of(step: &Step) -> Option<(&str, &str)> {
    step.name.strip_prefix(INSTALLING)?.split_once('/')
}
