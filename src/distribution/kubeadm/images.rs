//! Importing `imageArchives`, which kubeadm leaves to its user.

use minijinja::context;

use crate::blueprint::{Builder, File, Phase, TaskId, exec, removal, step};
use crate::bundle::{Action, Exec, UnitName};
use crate::distribution::image_archives::{self, ANY_ENDING};
use crate::syntax::templates::builtin;

/// The steps come before both a first boot's `kubeadm` and an update's `kubeadm upgrade`.
pub(super) fn lower(b: &mut Builder<'_>, containerd: &UnitName) {
    let node = b.node;
    let archives = image_archives::fetch(b, &format!("/var/cache/{}/images", node.cluster.prefix()), ANY_ENDING);
    let Some((first, _)) = archives.first() else { return };
    let script = node.cluster.node_file("import-images.sh");
    b.file(script.clone(), File::new(builtin!("kubeadm/import-images.sh").render(context! { containerd }), first.span));
    for (name, path) in archives {
        if path.ends_with(".zst") {
            b.package("zstd", None, name.span);
        }
        let import = Action::Exec(Exec { retries: 2, ..exec(["sh", &script, &path]) });
        b.step(TaskId::MAIN, Phase::Commands, step(format!("{}{name}", removal::IMPORT), import), name.span);
    }
}
