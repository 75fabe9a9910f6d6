//! firewalld, which some images start. As it comes, it lets in little more than SSH, and forwards nothing for pods.

use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{Action, Exec, UnitName};
use crate::diagnostic::Span;
use crate::syntax::unit::UnitFile;

const UNIT: &str = "firewalld.service";
/// By these the manifest shows that it sees to firewalld itself.
const OWN_SETTINGS: [&str; 3] = ["firewalld", "firewall-cmd", "firewall-offline-cmd"];
/// An image in which something has been opened has an owner who wants firewalld.
const IS_OFF_OR_CONFIGURED: &str = "! systemctl -q is-enabled firewalld.service || \
    grep -Eqrs ' port=|<source |\"kube|^DefaultZone=trusted' /etc/firewalld";

/// Follows the lowering of files, since a script among them may configure firewalld.
pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    if !node.system().may_have_firewalld || is_left_to_manifest(b) {
        return;
    }
    if let Some(inbound) = node.settings.firewall.as_ref().and_then(|firewall| firewall.inbound) {
        // It stops in the step that starts the node's own firewall.
        b.disable(&UnitName::known(UNIT), inbound.span);
        remove_rules_at_stop(b, inbound.span);
    } else if let Some(kubernetes) = &node.cluster.kubernetes {
        let unless = exec(["sh", "-c", IS_OFF_OR_CONFIGURED]).command;
        let stop = Action::Exec(Exec { unless, ..exec(["systemctl", "disable", "--now", UNIT]) });
        b.step(TaskId::MAIN, Phase::Kernel, step("turn off an unconfigured firewalld", stop), kubernetes.span);
        remove_rules_at_stop(b, kubernetes.span);
    }
}

/// firewalld counts as started before it has loaded its rules, and leaves them behind if it is stopped meanwhile. The
/// drop-in is a plain file, since the executor would restart a unit that it knows of.
fn remove_rules_at_stop(b: &mut Builder<'_>, origin: Span) {
    let drop_in = UnitFile::default().service("ExecStopPost", "-nft delete table inet firewalld");
    b.unit_file(&format!("{UNIT}.d/50-{}-stop.conf", b.node.cluster.prefix()), &drop_in.finish(origin));
}

fn is_left_to_manifest(b: &Builder<'_>) -> bool {
    let mut texts = b.node.settings.files.keys().filter_map(|path| b.text_of(path));
    b.node.mentions_any(&OWN_SETTINGS) || texts.any(|text| OWN_SETTINGS.iter().any(|word| text.contains(word)))
}
