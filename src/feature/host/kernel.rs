//! Kernel modules, sysctls and swap.

use super::overridden;
use super::rules::sysctls::dotted;
use crate::blueprint::{Builder, File, Phase, TaskId, exec, removal, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines, Exec, PackageManager, Step, Template, UnitName, Units};
use crate::diagnostic::Span;
use crate::profile::sysctls::Parameter;
use crate::syntax::unit::UnitFile;

pub(super) const MODULES_DIR: &str = "/etc/modules-load.d";

/// Services that turn swap on without a swap unit.
const SWAP_SERVICES: [&str; 3] = ["dphys-swapfile.service", "zram-config.service", "zramswap.service"];

pub(super) fn lower(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    let prefix = b.node.cluster.prefix();
    load_modules_of_sysctls(b);
    for (name, &is_wanted) in &settings.kernel_modules.0 {
        if is_wanted {
            b.kernel_module(name, name.span);
        } else if let Some(origin) = b.kernel_modules.remove(&*name.value) {
            overridden(b, &format!("the module {name}"), name.span, origin);
        }
    }
    if let Some(&origin) = b.kernel_modules.values().next() {
        let names: String = b.kernel_modules.keys().map(|name| format!("{name}\n")).collect();
        let load = load_modules(b);
        configure(b, removal::MODULES, format!("{MODULES_DIR}/{prefix}-node.conf"), names, load, origin);
    }
    for (name, value) in &settings.sysctls {
        let spelt = Parameter::of(name.trim_start_matches('-')).spell(value);
        let dotted = dotted(name);
        if let Some(needed) = b.sysctls.get(&dotted).filter(|needed| needed.value != spelt).cloned() {
            overridden(b, &format!("{dotted} = {needed}"), value.span, needed.span);
        }
        b.sysctl(name, spelt, name.span);
    }
    if let Some(origin) = b.sysctls.values().next().map(|value| value.span) {
        let lines: String = b.sysctls.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
        let apply = exec(["systemctl", "restart", "systemd-sysctl.service"]);
        configure(b, removal::SYSCTLS, format!("/etc/sysctl.d/90-{prefix}-node.conf"), lines, apply, origin);
    }
    let kubernetes = b.node.cluster.kubernetes.as_ref().map(|kubernetes| kubernetes.span);
    if let Some(origin) = settings.swap.map_or(kubernetes, |swap| (!swap.value).then_some(swap.span)) {
        turn_swap_off(b, origin);
    }
}

/// systemd sets sysctls once, just after it has loaded the listed modules, and skips those that do not exist yet.
fn load_modules_of_sysctls(b: &mut Builder<'_>) {
    const MODULES: [(&str, &str); 5] = [
        ("net.netfilter.nf_conntrack_", "nf_conntrack"),
        ("net.nf_conntrack_max", "nf_conntrack"),
        ("net.bridge.", "br_netfilter"),
        ("net.ipv4.vs.", "ip_vs"),
        ("sunrpc.", "sunrpc"),
    ];
    let settings = &b.node.settings;
    let mut texts: Vec<(String, Span)> = settings.sysctls.keys().map(|name| (name.to_string(), name.span)).collect();
    let files = settings.files.keys().filter(|path| path.is_under("/etc/sysctl.d") && path.ends_with(".conf"));
    texts.extend(files.filter_map(|path| Some((b.text_of(path)?, path.span))));
    for (text, origin) in &texts {
        for name in text.lines().map(|line| line.trim_start().replace('/', ".")) {
            if let Some((_, module)) = MODULES.iter().find(|(start, _)| name.starts_with(start)) {
                b.kernel_modules.entry((*module).to_owned()).or_insert(*origin);
            }
        }
    }
}

/// systemd's own unit passes over a module that is not there.
fn load_modules(b: &Builder<'_>) -> Exec {
    // RHEL 10's cloud images lack this package. Its bare name could bring the modules of a newer kernel.
    const OR_INSTALL: &str =
        r#"modprobe -a "$@" || { dnf -y install "kernel-modules-extra-$(uname -r)" && modprobe -a "$@"; }"#;
    let has_dnf = b.node.system().package_manager() == Some(PackageManager::Dnf);
    let loader: &[&str] = if has_dnf { &["sh", "-c", OR_INSTALL, "sh"] } else { &["modprobe", "-a"] };
    let words = loader.iter().copied().chain(b.kernel_modules.keys().map(String::as_str));
    Exec { unless: in_container(), retries: 2, ..exec(words) }
}

/// A container has its host's modules and swap.
pub(super) fn in_container() -> Vec<Template> {
    exec(["systemd-detect-virt", "--quiet", "--container"]).command
}

/// Writes the file that systemd reads on every boot, and puts it in force now.
fn configure(b: &mut Builder<'_>, name: &str, path: String, text: String, apply: Exec, origin: Span) {
    let path = AbsPath::known(path);
    b.file(path.clone(), File::new(text, origin));
    b.step(TaskId::MAIN, Phase::Kernel, Step { watch: vec![path], ..step(name, Action::Exec(apply)) }, origin);
}

fn turn_swap_off(b: &mut Builder<'_>, origin: Span) {
    // One drop-in stops every swap unit: from fstab, from a GPT partition's type, from zram-generator or by hand.
    let never = UnitFile::default().unit("ConditionPathExists", "!/").finish(origin);
    b.unit_file(&format!("swap.d/10-{}-off.conf", b.node.cluster.prefix()), &never);

    let edits = [Edit::CommentOut { field: 2, equals: "swap".into() }].into();
    let fstab = Action::EditLines(EditLines { path: AbsPath::known("/etc/fstab"), edits });
    let services = Action::Units(Units { disable: SWAP_SERVICES.map(UnitName::known).into(), ..Units::default() });
    let now = Action::Exec(Exec { unless: in_container(), retries: 2, ..exec(["swapoff", "-a"]) });
    for (name, action) in [("edit /etc/fstab", fstab), ("disable swap services", services), ("turn swap off", now)] {
        b.step(TaskId::MAIN, Phase::Kernel, step(name, action), origin);
    }
}
