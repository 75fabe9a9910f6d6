//! The host name.

use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines};

/// `hostname` needs no D-Bus, but not every image has it.
const SET_HOST_NAME: &str = r#"hostname "$0" 2>/dev/null || hostnamectl set-hostname --transient "$0""#;

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let origin = b.node.span();
    // A machine of an elastic pool keeps the name that its provider gave it.
    let Some(name) = node.name.as_literal() else { return };
    let hostname = AbsPath::known("/etc/hostname");
    let hosts = AbsPath::known("/etc/hosts");
    if !node.settings.files.contains_key(&hostname) {
        b.file(hostname, File::new(format!("{name}\n"), origin));
        let set = Action::Exec(exec(["/bin/sh", "-c", SET_HOST_NAME, name]));
        b.step(TaskId::MAIN, Phase::Identity, step("set the host name", set), origin);
    }
    if node.system().has_own_name_in_hosts && !node.settings.files.contains_key(&hosts) {
        let edits = vec![Edit::Set { prefix: "127.0.1.1".into(), line: format!("127.0.1.1 {name}").as_str().into() }];
        let edit = Action::EditLines(EditLines { path: hosts, edits });
        b.step(TaskId::MAIN, Phase::Identity, step("edit /etc/hosts", edit), origin);
    }
}
