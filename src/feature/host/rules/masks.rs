//! Rules over masked units that the node cannot do without.

use crate::blueprint::Compiled;
use crate::bundle::{Action, Template, UNIT_DIR, file_name, path_below};
use crate::diagnostic::{Report, Span};
use crate::feature::host::kernel::MODULES_DIR;
use crate::profile::{FirstBoot, NetworkForm};

crate::diagnostic::codes! {
    UNIT_NEEDED = Warning "unit-needed", "A unit is masked, and a step, another setting or the boot itself relies on it.";
}

const OF_EVERY_BOOT: &str = "sysinit.target basic.target multi-user.target local-fs.target network-online.target \
    dbus.service dbus.socket systemd-journald.service systemd-udevd.service systemd-remount-fs.service";
const STARTING_VERBS: [&str; 6] = ["start", "restart", "reload", "reload-or-restart", "enable", "reenable"];

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    let masked =
        settings.units.iter().filter_map(|(name, unit)| Some((&***name, unit.masked.filter(|it| it.value)?.span)));
    let to_nothing = settings.links.iter().filter(|(_, target)| *target.value == *"/dev/null");
    let linked = to_nothing.filter_map(|(path, _)| Some((path_below(path, UNIT_DIR)?, path.span)));
    for (unit, span) in masked.chain(linked) {
        if let Some((what, origin)) = step_needing(compiled, unit).or_else(|| setting_needing(compiled, unit, span)) {
            let message = format!("{unit} is masked, and {what} needs it");
            report.add(UNIT_NEEDED, span, message, "unmask it, or do without what needs it").also(origin, "needs it");
        }
    }
}

fn step_needing(compiled: &Compiled<'_>, unit: &str) -> Option<(String, Span)> {
    let mut steps = compiled.blueprint.steps();
    let step = steps.find(|step| match &step.action {
        Action::Units(units) => units.start.iter().any(|started| **started == *unit),
        Action::Exec(exec) => starts(&exec.command, unit),
        _ => false,
    })?;
    Some((format!("the step \"{}\"", step.name), step.span))
}

/// Whether the command, or a script in it, has `systemctl` start the unit.
fn starts(command: &[Template], unit: &str) -> bool {
    let text = command.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    text.split(['\n', ';', '&', '|']).any(|line| {
        let words: Vec<&str> = line.split_whitespace().skip_while(|word| file_name(word) != "systemctl").collect();
        words.iter().any(|word| STARTING_VERBS.contains(word))
            && words.iter().any(|word| *word == unit || unit.strip_suffix(".service") == Some(word))
    })
}

fn setting_needing(compiled: &Compiled<'_>, unit: &str, mask: Span) -> Option<(String, Span)> {
    let (settings, system) = (&compiled.node.settings, compiled.node.system());
    let interface = |form| settings.interfaces.keys().next().filter(|_| system.network_form == form).map(|it| it.span);
    let (what, origin) = match unit {
        _ if OF_EVERY_BOOT.split(' ').any(|needed| needed == unit) => ("the boot", mask),
        "cloud-final.service" if system.first_boot == FirstBoot::CloudInit => ("the first boot", mask),
        "systemd-networkd.service" => ("an interface", interface(NetworkForm::Networkd)?),
        "NetworkManager.service" => ("an interface", interface(NetworkForm::NetworkManager)?),
        "systemd-modules-load.service" => {
            let mut files = compiled.blueprint.files.iter();
            ("loading modules at each boot", files.find(|(path, _)| path.is_under(MODULES_DIR))?.1.origin)
        }
        "systemd-tmpfiles-setup.service" => {
            ("a directory", settings.directories.keys().find(|path| compiled.node.is_volatile(path))?.span)
        }
        _ if unit == system.ssh_unit => {
            ("a user with `sshKeys`", settings.users.iter().find(|(_, user)| !user.ssh_keys.is_empty())?.0.span)
        }
        _ => return None,
    };
    Some((what.to_owned(), origin))
}
