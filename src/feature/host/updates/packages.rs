//! Systems that update package by package. Their own timers know no window for a reboot, so ours takes their place.

use minijinja::context;

use super::schedule::Schedule;
use super::{NAME, script_unit};
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, PackageManager, UnitName};
use crate::diagnostic::Spanned;
use crate::syntax::templates::builtin;
use crate::syntax::unit::UnitFile;

const APT_OFF: &str = "APT::Periodic::Unattended-Upgrade \"0\";\nUnattended-Upgrade::Automatic-Reboot \"false\";\n";
const DNF_TIMERS: [&str; 3] = ["dnf-automatic.timer", "dnf-automatic-install.timer", "dnf5-automatic.timer"];

pub(super) fn apt(b: &mut Builder<'_>, schedule: Spanned<Schedule>, joined: Vec<String>) {
    let path = AbsPath::known(format!("/etc/apt/apt.conf.d/99-{}-updates.conf", b.node.cluster.prefix()));
    b.file(path, File::new(APT_OFF.to_owned(), schedule.span));
    add_timer(b, schedule, joined, "unattended-upgrades");
}

pub(super) fn dnf(b: &mut Builder<'_>, schedule: Spanned<Schedule>, joined: Vec<String>) {
    for timer in DNF_TIMERS {
        b.disable(&UnitName::known(timer), schedule.span);
    }
    add_timer(b, schedule, joined, "dnf-plugins-core");
}

/// The script needs `package`.
fn add_timer(b: &mut Builder<'_>, schedule: Spanned<Schedule>, joined: Vec<String>, package: &str) {
    let origin = schedule.span;
    let cluster = b.node.cluster;
    let timer = UnitFile::new(&format!("{} node: look for security updates", cluster.prefix()));
    let (timer, window) = match schedule.value {
        Schedule::Off => return,
        Schedule::Immediate => {
            (timer.set("Timer", "OnCalendar", "hourly").set("Timer", "RandomizedDelaySec", "1h"), None)
        }
        Schedule::Window(window) => {
            let seconds = [window.first_opening(), window.period(), window.minutes.get()].map(|minutes| minutes * 60);
            let [opens, period, length] = seconds;
            let timer = timer.set("Timer", "OnCalendar", format!("{} UTC", window.opening()));
            (timer, Some(context! { opens, period, length }))
        }
    };
    b.package(package, None, origin);
    let timer_name = UnitName::known(format!("{}-{NAME}.timer", cluster.prefix()));
    b.unit(&timer_name, timer.set("Install", "WantedBy", "timers.target"), origin);

    let has_apt = b.node.system().package_manager() == Some(PackageManager::Apt);
    let values = context! { joined, window, has_apt };
    let service = script_unit(b, "install security updates", builtin!("updates/packages.sh"), values, origin);
    // Stopping the unit must not cut the package manager short.
    let service = service.needs("network-online.target").service("Type", "oneshot").service("KillMode", "process");
    b.unit(&cluster.service(NAME), service, origin);
}
