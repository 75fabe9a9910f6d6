//! The daemons of packages and of the image, whose units the compiler cannot read, and which files are their settings.

use std::collections::{BTreeMap, BTreeSet};

use super::systemd;
use crate::boot::fault::Result;
use crate::boot::process::{self, Output};
use crate::boot::root::{Root, split};
use crate::bundle::{Action, NameParts, PackageManager, Plan, UNIT_DIRS, Units, own_unit_paths, path_below};

/// Restarting their daemons would end sessions, or the boot itself.
const SPARED: [&str; 5] = ["systemd", "dbus", "dbus-broker", "dbus-daemon", "cloud-init"];
/// Folders of `/etc` in which many packages have a file. So do most whose names end in `.d`.
const SHARED: &str = "NetworkManager X11 alternatives apt bash_completion.d cron.daily cron.hourly cron.monthly \
    cron.weekly dbus-1 default dhcp dpkg kernel logcheck network pki ppp resolvconf security skel ssl sv sysconfig \
    systemd udev ufw xdg";

#[derive(Default)]
pub struct Daemon {
    /// Of its unit and its package.
    names: BTreeSet<String>,
    /// What its package has under `/etc`, and what its command line names.
    paths: BTreeSet<String>,
}

impl Daemon {
    pub fn reads(&self, path: &str) -> bool {
        if self.paths.contains(path) {
            return true;
        }
        let Some(relative) = path_below(path, "/etc") else { return false };
        let first = relative.split('/').next().unwrap_or_default();
        let is_named = |part: &str| self.names.iter().any(|name| part.split('.').next() == Some(name));
        match first {
            "default" | "sysconfig" => is_named(split(path).1),
            _ if SHARED.split_ascii_whitespace().any(|shared| shared == first) => false,
            _ => is_named(first) || !first.ends_with(".d") && self.paths.contains(&format!("/etc/{first}")),
        }
    }
}

/// The running services that the plan's packages bring, and those that it names without bringing them.
pub fn running(root: &Root, plan: &Plan, units: &Units) -> Result<BTreeMap<String, Daemon>> {
    let mut packages = Vec::new();
    for step in plan.steps() {
        if let Action::Packages(wanted) = &step.action {
            for name in wanted.install.keys().filter(|name| !SPARED.contains(&name.as_str())) {
                packages.push((name, files_of(wanted.manager, name)?));
            }
        }
    }
    let is_bundled = |unit: &str| own_unit_paths(unit).iter().any(|path| plan.files.contains_key(&**path));
    let mut daemons = BTreeMap::new();
    if packages.is_empty() && units.restart.keys().all(|unit| is_bundled(unit)) {
        return Ok(daemons);
    }
    for unit in systemd::list(&["--type=service", "--state=running"])? {
        let name = NameParts::of(&unit);
        let file_name = name.with_instance("");
        let is_its_file = |path: &String| split(path).1 == file_name && UNIT_DIRS.contains(&split(path).0);
        let is_its_script = |path: &String| path_below(path, "/etc/init.d") == Some(name.prefix);
        let mut daemon = Daemon::default();
        for (package, files) in &packages {
            if *package == name.prefix || files.iter().any(|path| is_its_file(path) || is_its_script(path)) {
                daemon.names.insert(package.to_string());
                daemon.paths.extend(files.iter().filter(|path| path.starts_with("/etc/")).cloned());
            }
        }
        // Such an instance serves one connection.
        let is_passing = name.instance.is_some() && systemd::is_accepted(&unit)?;
        let is_named = units.restart.contains_key(&*unit) && !is_bundled(&unit) && !SPARED.contains(&name.prefix);
        if !is_passing && (is_named || !daemon.names.is_empty()) {
            daemon.names.insert(name.prefix.to_owned());
            daemon.paths.extend(systemd::command_words(&unit)?.into_iter().filter(|word| root.exists(word)));
            daemons.insert(unit, daemon);
        }
    }
    Ok(daemons)
}

/// A name that another package provides has none.
fn files_of(manager: PackageManager, package: &str) -> Result<Vec<String>> {
    let (program, option) = match manager {
        PackageManager::Apt => ("dpkg-query", "--listfiles"),
        PackageManager::Dnf => ("rpm", "-ql"),
    };
    let listed = process::tool(process::command(program).args([option, package]), Output::Answer)?;
    Ok(listed.text().lines().filter(|line| line.starts_with('/')).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daemon_reads_its_own_settings_and_not_its_neighbours() {
        let paths = ["/etc/redis", "/etc/default", "/etc/logrotate.d", "/etc/pam.d", "/etc/pam.d/redis"];
        let daemon = Daemon { names: ["redis-server".into()].into(), paths: paths.map(Into::into).into() };
        for path in ["/etc/redis/a/b", "/etc/default/redis-server", "/etc/redis-server.conf", "/etc/pam.d/redis"] {
            assert!(daemon.reads(path), "{path}");
        }
        for path in ["/etc/default/grub", "/etc/logrotate.d/app", "/etc/pam.d/su", "/etc/motd", "/srv/redis/a"] {
            assert!(!daemon.reads(path), "{path}");
        }
    }
}
