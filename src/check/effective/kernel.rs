//! The sysctls and kernel modules that a node ends with.

use super::{Given, SETTING_OVERRIDDEN, in_order, losers, settings};
use crate::blueprint::Compiled;
use crate::check::files::{Format, KnownFile};
use crate::diagnostic::{Report, Span};
use crate::feature::host::NEED_OVERRIDDEN;
use crate::feature::host::rules::sysctls::dotted;

pub(super) fn check(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    if files.iter().all(|file| file.is_generated) {
        return;
    }
    sysctls(compiled, files, report);
    modules(compiled, files, report);
}

/// These are two names for one switch.
fn pair<'a>(given: &'a Given<'_>) -> (&'a str, &'a str) {
    let key =
        if given.setting.key == "net.ipv4.conf.all.forwarding" { "net.ipv4.ip_forward" } else { &given.setting.key };
    (key, &given.setting.value)
}

fn sysctls(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    let mut files = in_order(files, Format::Sysctl);
    // Where it is read at all, a link of this name leads to it.
    files.sort_by_key(|file| if file.is_in_folder { file.name() } else { "99-sysctl.conf" });
    let Some(wins) = files.first().map(|file| file.reader.wins) else { return };
    let all: Vec<Given<'_>> = settings(files).filter(|given| given.setting.is_known()).collect();
    let in_manifest = |given: Given<'_>| -> Option<Span> {
        let mut names = compiled.node.settings.sysctls.keys();
        names.find(|name| dotted(name) == given.setting.key).map(|name| name.span)
    };
    // That one of the manifest's files lies over another is what their names are for.
    for (loser, winner) in losers(&all, wins, pair) {
        let (name, value) = (&loser.setting.key, &loser.setting.value);
        match (loser.file.is_generated, winner.file.is_generated, in_manifest(loser)) {
            (true, false, None) => {
                let message = format!("the cluster needs {name} = {value}, and this is read later");
                winner.file.add(
                    NEED_OVERRIDDEN,
                    winner.setting.span,
                    &message,
                    "remove the line for these nodes",
                    report,
                );
            }
            (true, false, Some(own)) => {
                let message = format!("this is read later, and replaces the {name} of `sysctls`");
                let help = "set it in one place";
                winner.file.add(SETTING_OVERRIDDEN, winner.setting.span, &message, help, report).also(own, "the other");
            }
            (false, true, _) if in_manifest(winner).is_some() => {
                let message = format!("`sysctls` sets {name} too, and its file is read later");
                let diagnostic =
                    loser.file.add(SETTING_OVERRIDDEN, loser.setting.span, &message, "set it in one place", report);
                diagnostic.also(in_manifest(winner).unwrap_or_default(), "the other");
            }
            _ => {}
        }
    }
    // k3s and k0s turn it on as they start, and the next run of systemd-sysctl turns it off again.
    let forwarding: Vec<_> = all.iter().filter(|given| pair(given).0 == "net.ipv4.ip_forward").collect();
    let is_left_to_distribution =
        compiled.node.cluster.kubernetes.is_some() && forwarding.iter().all(|it| !it.file.is_generated);
    if let Some(last) = forwarding.last().filter(|last| is_left_to_distribution && last.setting.value == "0") {
        let message = "the cluster needs net.ipv4.ip_forward = 1";
        last.file.add(NEED_OVERRIDDEN, last.setting.span, message, "remove the line for these nodes", report);
    }
}

fn modules(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    let loaded: Vec<Given<'_>> = settings(in_order(files, Format::Modules)).collect();
    for bar in settings(in_order(files, Format::Modprobe)) {
        let module = &bar.setting.key;
        // Every container runtime loads these by itself.
        let is_needed = compiled.node.cluster.kubernetes.is_some()
            && bar.setting.value == "install"
            && ["overlay", "br_netfilter"].contains(&&**module);
        let loader = loaded.iter().find(|loader| loader.setting.key == *module);
        if is_needed || loader.is_some() {
            let code = if is_needed { NEED_OVERRIDDEN } else { SETTING_OVERRIDDEN };
            let message = format!("this keeps the module {module} from loading, and the node is to load it");
            let diagnostic = bar.file.add(code, bar.setting.span, &message, "remove the line for these nodes", report);
            if let Some(loader) = loader {
                diagnostic.also(loader.span(), "because of this");
            }
        }
    }
}
