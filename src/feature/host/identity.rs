//! The host name.

use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action};

/// `hostname` needs no D-Bus, but not every image has it.
const SET_HOST_NAME: &str = r#"hostname "$0" 2>/dev/null || hostnamectl set-hostname --transient "$0""#;

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let origin = b.node.span();
    // A machine of an elastic pool keeps the name that its provider gave it.
    let Some(name) = node.name.as_literal() else { return };
    let hostname = AbsPath::known("/etc/hostname");
    if !node.settings.files.contains_key(&hostname) {
        b.file(hostname, File::new(format!("{name}\n"), origin));
        let set = Action::Exec(exec(["/bin/sh", "-c", SET_HOST_NAME, name]));
        b.step(TaskId::MAIN, Phase::Identity, step("set the host name", set), origin);
    }
}
