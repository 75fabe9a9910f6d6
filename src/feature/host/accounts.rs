//! Users, their keys and sudo.

use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Mode, User};

pub(super) fn lower(b: &mut Builder<'_>) {
    let users = &b.node.settings.users;
    for (name, user) in users {
        let account = User {
            name: name.to_string(),
            system: user.system,
            uid: user.uid.map(|uid| uid.value),
            home: user.home.clone(),
            shell: user.shell.clone(),
            groups: user.groups.iter().map(ToString::to_string).collect(),
            ssh_keys: user.ssh_keys.iter().map(|key| key.trim().to_owned()).collect(),
        };
        b.step(TaskId::MAIN, Phase::Accounts, step(format!("user {name}"), Action::User(account)), name.span);
    }
    let sudoers: Vec<_> = users.iter().filter(|(_, user)| user.sudo).map(|(name, _)| name).collect();
    if let Some(first) = sudoers.first() {
        // The quotes keep a name in capitals from being read as an alias.
        let rules: String = sudoers.iter().map(|name| format!("\"{name}\" ALL=(ALL) NOPASSWD:ALL\n")).collect();
        // sudo skips a file whose name holds a dot.
        let path = AbsPath::known(format!("/etc/sudoers.d/90-{}-node", b.node.cluster.prefix().replace('.', "-")));
        b.file(path, File::new(rules, first.span).with_mode(Mode::from_bits(0o440)));
        b.package("sudo", None, first.span);
    }
}
