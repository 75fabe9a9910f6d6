//! Further CAs for the system's store.

use crate::blueprint::{Builder, File, Phase, TaskId, exec, removal, step};
use crate::bundle::{AbsPath, Action, Step};

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let store = node.system().trust;
    let Some(origin) = node.settings.trust.keys().next().map(|name| name.span) else { return };
    let start = format!("{}/{}-trust-", store.folder, node.cluster.prefix());
    let mut paths = Vec::new();
    for (name, written) in &node.settings.trust {
        // Debian's store indexes only files with one certificate. No name holds a `+`.
        for (index, certificate) in b.certificates(written, name.span).into_iter().enumerate() {
            let number = if index == 0 { String::new() } else { format!("+{index}") };
            let path = AbsPath::known(format!("{start}{name}{number}.{}", store.ending));
            b.file(path.clone(), File::new(certificate, name.span));
            paths.push(path);
        }
    }
    // Programs in Go read the store only once.
    for unit in b.image_pullers.clone() {
        b.known_unit(&unit, origin).reads.extend(paths.clone());
    }
    let rebuild = store.rebuild;
    let action = Action::Exec(exec([rebuild]));
    b.step(TaskId::MAIN, Phase::Site, Step { watch: paths, ..step(removal::TRUST, action) }, origin);
    b.on_removal("trust", "the trusted CAs", &format!("rm -f {start}*; {rebuild}"), origin);
}
