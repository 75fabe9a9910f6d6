//! Raw k0s settings that are well formed, and still wrong for this release.

use super::table::ARRIVALS;
use crate::diagnostic::{Report, suggest};
use crate::distribution::rules::{SETTING_IGNORED, SETTING_REFUSED, arguments, kubelet};
use crate::profile::Version;
use crate::source::Tree;
use crate::syntax::MARK;

/// What `disable-components` takes in some release.
const COMPONENTS: &str = "applier-manager autopilot control-api coredns csr-approver endpoint-reconciler helm \
    konnectivity-server kube-controller-manager kube-proxy kube-scheduler kubelet-config metrics-server network-provider \
    node-role system-rbac update-prober windows-node worker-config";

pub fn check(raw: &Tree, version: &Version, report: &mut Report) {
    for (paths, (minor, patch)) in ARRIVALS.iter().filter(|(_, arrival)| (version.minor, version.patch) < *arrival) {
        for path in paths.split(' ') {
            let (above, name) = path.rsplit_once('.').unwrap_or(("", path));
            let entries =
                raw.get_in(above.split('.').filter(|key| !key.is_empty())).into_iter().flat_map(Tree::entries);
            for entry in entries.filter(|entry| entry.key.as_str() == Some(name) && !entry.value.is_null()) {
                // These sections have readers of their own, which pass over what they do not know.
                let (code, effect) = if ["spec.api", "spec.images", "spec.network", "spec.storage"]
                    .iter()
                    .any(|own| above.starts_with(own))
                {
                    (SETTING_IGNORED, "skips")
                } else {
                    (SETTING_REFUSED, "exits on")
                };
                let message = format!("k0s {version} has no setting `{path}`, and {effect} it");
                report.add(code, entry.key.span, message, format!("remove it, or use k0s 1.{minor}.{patch} or later"));
            }
        }
    }
    let list = |path: &str| raw.get_in(path.split('.')).into_iter().flat_map(Tree::items);
    for item in list("disable-components") {
        let names =
            item.as_str().unwrap_or_default().split(',').filter(|name| !name.is_empty() && !name.contains(MARK));
        for name in names.filter(|name| !COMPONENTS.split(' ').any(|known| known == *name)) {
            let help = suggest(name, COMPONENTS.split(' '), "use a name from `k0s controller --help`");
            report.add(SETTING_REFUSED, item.span, "k0s has no such component, and exits", help);
        }
    }
    for gate in list("spec.featureGates") {
        if let Some((name, span)) = gate.get("name").and_then(|name| Some((name.as_str()?, name.span))) {
            let is_on = gate.get("enabled").is_some_and(|switch| switch.to_json() == true);
            arguments::check_gate(name, &is_on.to_string(), span, version, report);
        }
    }
    for values in list("spec.workerProfiles").filter_map(|profile| profile.get("values")) {
        kubelet::check_version(values, version, report);
    }
}
