//! The script that runs `kubeadm upgrade`, between the arrival of new programs and the kubelet's restart.

use minijinja::context;
use serde_json::Value;

use super::config::Config;
use super::{ADMIN_KUBECONFIG, attempt, install, raw_document};
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{Action, Exec, Mode, STATE_DIR};
use crate::distribution::Setup;
use crate::manifest::{Install, Role};
use crate::resolve::Node;
use crate::syntax::templates::builtin;

/// kubeadm gave the kubelet each of these flags, and the kubelet of this minor version no longer starts with it.
const RETIRED_FLAGS: [(u32, &str); 3] =
    [(24, "network-plugin"), (27, "container-runtime"), (35, "pod-infra-container-image")];

/// A failure may come of what an interrupted attempt began. But each attempt restarts the control plane.
const RETRIES: u32 = 3;

/// Raw settings that name another version for the control plane leave its upgrades to their author.
fn has_own_version(node: &Node<'_>) -> bool {
    raw_document(node, "ClusterConfiguration").get("kubernetesVersion").is_some()
}

/// A command that prints the tag of what the node runs. The programs on its disk may be newer.
pub(super) fn running(node: &Node<'_>) -> Vec<String> {
    let words = if node.member.role == Role::ControlPlane && !has_own_version(node) {
        ["sed", r"s/.* image: .*:\(v1\.[^@]*\).*/\1/p;d", "/etc/kubernetes/manifests/kube-apiserver.yaml"]
    } else {
        ["sh", "-c", r#""/proc/$(systemctl show -p MainPID --value kubelet)/exe" --version | cut -d" " -f2"#]
    };
    words.map(str::to_owned).into()
}

pub(super) fn lower(b: &mut Builder<'_>, setup: &Setup<'_>, config: &Config) {
    let node = b.node;
    let kubernetes = setup.kubernetes;
    let version = &kubernetes.version;
    if kubernetes.external_upgrades.is_some() || has_own_version(node) {
        return;
    }
    let control_plane = node.member.role == Role::ControlPlane;
    let mut rewritten: Vec<String> =
        attempt::made(control_plane).iter().map(|it| format!("/etc/kubernetes/{it}")).collect();
    rewritten.extend([install::KUBELET_CONFIG, install::KUBELET_FLAGS].map(str::to_owned));
    rewritten.extend(control_plane.then(|| config.pki().to_owned()));
    let ignored = config.registration["ignorePreflightErrors"].as_array().into_iter().flatten();
    let ignored = ignored.filter_map(Value::as_str).map(|check| format!("--ignore-preflight-errors={check}"));
    let patches = config.patches.iter().map(|folder| format!("--patches={folder}"));
    let retired = RETIRED_FLAGS.into_iter().find(|(minor, _)| *minor == version.minor);
    let script = builtin!("kubeadm/upgrade.sh").render(context! {
        control_plane,
        from_image => *kubernetes.install == Install::Image,
        is_preview => !version.suffix.is_empty(),
        folders => attempt::program_folders(node),
        stamp => format!("{STATE_DIR}/kubeadm-version"),
        work => format!("{STATE_DIR}/kubeadm-upgrade"),
        unfinished => attempt::mark(),
        node_kubeconfig => setup.kubelet.kubeconfig,
        kubeconfig => if control_plane { ADMIN_KUBECONFIG } else { &setup.kubelet.kubeconfig },
        kubelet_flags => install::KUBELET_FLAGS,
        running => running(node),
        rewritten,
        flags => ignored.chain(patches).collect::<Vec<_>>(),
        drop_flag => retired.map(|(_, flag)| format!(r#"s/--{flag}=[^ "]*//"#)),
    });
    let path = node.cluster.node_file("kubeadm-upgrade.sh");
    b.file(path.clone(), File::new(script, kubernetes.span).with_mode(Mode::PROGRAM));
    // kubeadm may outlive an executor that was killed.
    let command = exec(["flock", "/run/swc-upgrade.lock", "sh", &path, &version.to_string()]);
    let action = Action::Exec(Exec { retries: RETRIES, ..command });
    b.step(TaskId::MAIN, Phase::Commands, step("upgrade Kubernetes if need be", action), version.span);
}
