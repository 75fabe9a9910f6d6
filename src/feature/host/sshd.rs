//! Puts sshd's port in force where a socket unit has opened it already.

use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{Action, Exec, Step};

/// Ubuntu makes `ssh.socket` from sshd's settings with a generator, which has run before cloud-init writes them.
pub(super) fn lower(b: &mut Builder<'_>) {
    const RESTART: &str = "systemctl daemon-reload && systemctl try-restart ssh.socket";
    let settings = &b.node.settings;
    let names_a_port = |line: &str| {
        let keyword = line.trim_start().split([' ', '\t', '=']).next().unwrap_or_default();
        ["Port", "ListenAddress"].iter().any(|known| known.eq_ignore_ascii_case(keyword))
    };
    let of_sshd = settings.files.keys().filter(|path| path.starts_with("/etc/ssh/sshd_config"));
    let moving: Vec<_> =
        of_sshd.filter(|path| b.text_of(path).is_some_and(|text| text.lines().any(names_a_port))).collect();
    let Some(first) = moving.first().filter(|_| b.node.system().generates_ssh_socket) else { return };
    let restart = Action::Exec(Exec { optional: true, ..exec(["sh", "-c", RESTART]) });
    let watch = moving.iter().map(|path| path.value.clone()).collect();
    b.step(TaskId::MAIN, Phase::Commands, Step { watch, ..step("move the port of ssh.socket", restart) }, first.span);
}
