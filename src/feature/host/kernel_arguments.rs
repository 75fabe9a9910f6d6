//! The kernel's command line, and the first boot's one reboot.

use minijinja::context;

use super::kernel::in_container;
use crate::blueprint::{Builder, File, Phase, TaskId, exec, removal, step};
use crate::bundle::{AbsPath, Action, DONE_PATH, Exec, STATE_DIR, Step};
use crate::profile::BootLoader;
use crate::syntax::templates::builtin;

pub const SCRIPT: &str = "kernel-arguments.sh";

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let Some(origin) = node.settings.kernel_arguments.first().map(|first| first.span) else { return };
    let wanted = node.settings.kernel_arguments.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    let loader = node.system().boot_loader;
    // Cloud images assign the variable outright in files of their own, so this one sorts last.
    let grub_file = AbsPath::known(format!("/etc/default/grub.d/zz-{}.cfg", node.cluster.prefix()));
    let path = node.cluster.node_file(SCRIPT);
    let mut watch = vec![path.clone()];
    if loader == BootLoader::UpdateGrub {
        b.file(grub_file.clone(), File::new(format!("GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {wanted}\"\n"), origin));
        watch.push(grub_file.clone());
    }
    let values = context! { wanted, loader, grub_file, state => STATE_DIR, finished => DONE_PATH };
    b.file(path.clone(), File::new(builtin!("kernel-arguments.sh").render(values), origin));
    let action = Action::Exec(Exec { unless: in_container(), ..exec(["sh", &path, "set"]) });
    b.step(TaskId::MAIN, Phase::Site, Step { watch, ..step(removal::KERNEL_ARGUMENTS, action) }, origin);
    b.on_removal("kernel-arguments", "the kernel's arguments", &format!("sh {path} remove"), origin);
}
