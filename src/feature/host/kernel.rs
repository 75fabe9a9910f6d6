//! Kernel modules, sysctls and swap.

use super::overridden;
use crate::blueprint::{Builder, File, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines, Exec, Step, UnitName, Units};
use crate::diagnostic::Span;
use crate::profile::sysctls::Parameter;
use crate::syntax::unit::UnitFile;

/// Services that turn swap on without a swap unit.
const SWAP_SERVICES: [&str; 3] = ["dphys-swapfile.service", "zram-config.service", "zramswap.service"];

pub(super) fn lower(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    let prefix = b.node.cluster.prefix();
    for (name, &is_wanted) in &settings.kernel_modules.0 {
        if is_wanted {
            b.kernel_module(name, name.span);
        } else if let Some(origin) = b.kernel_modules.remove(&*name.value) {
            overridden(b, &format!("the module {name}"), name.span, origin);
        }
    }
    if let Some(&origin) = b.kernel_modules.values().next() {
        let names: String = b.kernel_modules.keys().map(|name| format!("{name}\n")).collect();
        // A container cannot load modules. On a machine, the unit itself shows which one failed.
        let load = Exec { optional: true, ..exec(["systemctl", "restart", "systemd-modules-load.service"]) };
        configure(b, "load kernel modules", format!("/etc/modules-load.d/{prefix}-node.conf"), names, load, origin);
    }
    for (name, value) in &settings.sysctls {
        let spelt = Parameter::of(name).spell(value);
        let dotted = name.replace('/', ".");
        if let Some(needed) = b.sysctls.get(&dotted).filter(|needed| needed.value != spelt).cloned() {
            overridden(b, &format!("{dotted} = {needed}"), value.span, needed.span);
        }
        b.sysctl(name, spelt, name.span);
    }
    if let Some(origin) = b.sysctls.values().next().map(|value| value.span) {
        let lines: String = b.sysctls.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
        let apply = exec(["systemctl", "restart", "systemd-sysctl.service"]);
        configure(b, "set sysctls", format!("/etc/sysctl.d/90-{prefix}-node.conf"), lines, apply, origin);
    }
    let kubernetes = b.node.cluster.kubernetes.as_ref().map(|kubernetes| kubernetes.span);
    if let Some(origin) = settings.swap.map_or(kubernetes, |swap| (!swap.value).then_some(swap.span)) {
        turn_swap_off(b, origin);
    }
}

/// Writes the file that systemd reads on every boot, and has the same unit read it now.
fn configure(b: &mut Builder<'_>, name: &str, path: String, text: String, apply: Exec, origin: Span) {
    let path = AbsPath::known(path);
    b.file(path.clone(), File::new(text, origin));
    b.step(TaskId::MAIN, Phase::Kernel, Step { watch: vec![path], ..step(name, Action::Exec(apply)) }, origin);
}

fn turn_swap_off(b: &mut Builder<'_>, origin: Span) {
    // One drop-in stops every swap unit: from fstab, from a GPT partition's type, from zram-generator or by hand.
    let never = UnitFile::default().unit("ConditionPathExists", "!/").finish(origin);
    b.unit_file(&format!("swap.d/10-{}-off.conf", b.node.cluster.prefix()), &never);

    let edits = vec![Edit::CommentOut { field: 2, equals: "swap".into() }];
    let fstab = Action::EditLines(EditLines { path: AbsPath::known("/etc/fstab"), edits });
    let services = Action::Units(Units { disable: SWAP_SERVICES.map(UnitName::known).into(), ..Units::default() });
    // The swap that a container sees is its host's.
    let unless = exec(["systemd-detect-virt", "--quiet", "--container"]).command;
    let now = Action::Exec(Exec { unless, retries: 2, ..exec(["swapoff", "-a"]) });
    for (name, action) in [("edit /etc/fstab", fstab), ("disable swap services", services), ("turn swap off", now)] {
        b.step(TaskId::MAIN, Phase::Kernel, step(name, action), origin);
    }
}
