//! `updates`. apt and dnf are real. Scripts stand in for Zincati and locksmith, and refuse what those would.

use std::collections::BTreeSet;

use swc_lab::{Carrier, HEAD, Image, Lab, Node, Project, codes, project};

use super::{boot_to_completion, bundle, provisioned};

const K3S: &str = "kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image, endpoint: api.example.org}\n";

/// Its API answers once `/joined` exists.
const K3S_PROGRAM: &str = r#"#!/bin/sh
[ "$1" != kubectl ] || { touch /asked; exec test -e /joined; }
systemd-notify --ready
exec sleep infinity
"#;

const ZINCATI: &str = r#"#!/usr/bin/python3
import glob, re, time, tomllib
[updates] = [tomllib.load(open(path, "rb"))["updates"] for path in glob.glob("/etc/zincati/config.d/*.toml")]
assert set(updates) <= {"enabled", "strategy", "periodic"}
said = updates.get("strategy", "immediate") if updates.get("enabled", True) else "off"
assert said in ["off", "immediate", "periodic"]
for window in updates["periodic"]["window"] if said == "periodic" else []:
    assert set(window["days"]) <= set("Mon Tue Wed Thu Fri Sat Sun".split())
    assert re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", window["start_time"]) and window["length_minutes"] > 0
    said = f"{','.join(window['days'])} {window['start_time']} {window['length_minutes']}"
open("/run/agent", "w").write(said)
time.sleep(1e6)
"#;

const LOCKSMITH: &str = r#"#!/bin/sh
set -eu
[ "${REBOOT_STRATEGY-}" != off ] || exec echo off >/run/agent
echo "$REBOOT_WINDOW_START $REBOOT_WINDOW_LENGTH $TZ" |
    grep -Ex '((Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?([01][0-9]|2[0-3]):[0-5][0-9] [0-9]+m UTC' >/run/agent
exec sleep infinity
"#;

fn update(node: &Node, project: &Project, old: &str, new: &str) {
    bundle(project.replace("cluster.yaml", old, new));
    node.write("/next.tar.gz", project.bytes("out/nodes/a/bundle.tar.gz"), 0o600);
    node.sh("PATH=$PATH:/opt/bin; swc-boot apply /next.tar.gz --update");
}

/// `said` is what the agent makes of the default window, and of a written one.
fn the_agent_waits_for_the_join(os: &str, bin: &str, (name, agent): (&str, &str), said: [&str; 2]) -> Option<Node> {
    let lab = Lab::new()?;
    let nodes = "nodes: {a: {addresses: [192.0.2.10]}, b: {role: control-plane, addresses: [192.0.2.11]}}";
    let project = project!(format!("{HEAD}{K3S}defaults: {{os: {os}, updates: null}}\n{nodes}\n"));
    project.compile(&["--emit", "ignition"]);
    let mut node = provisioned(&lab, &project, "a", Carrier::Ignition);
    node.install(swc_lab::executor!(), &format!("{bin}/swc-boot"));
    node.write(&format!("{bin}/k3s"), K3S_PROGRAM, 0o755);
    node.write("/etc/systemd/system/k3s-agent.service.d/script.conf", "[Service]\nNotifyAccess=all\n", 0o644);
    node.write("/etc/flatcar/update.conf", "GROUP=beta\n", 0o644);
    node.write("/usr/lib/agent", agent, 0o755);
    let unit = "[Service]\nEnvironmentFile=-/etc/flatcar/update.conf\nExecStart=/usr/lib/agent\n";
    node.write(&format!("/usr/lib/systemd/system/{name}"), unit, 0o644);
    node.link(&format!("/usr/lib/systemd/system/multi-user.target.wants/{name}"), &format!("../{name}"));
    boot_to_completion(&mut node);
    node.wait_for("test -e /asked");
    assert_eq!(node.sh(&format!("systemctl show -P ConditionResult -P ActiveState {name}")), "inactive\nno");

    node.write("/joined", "", 0o644);
    node.wait_for(&format!("grep -Ex '{}' /run/agent", said[0]));
    // Once it has joined, a node updates even while its API is down.
    node.remove("/joined");
    node.reboot();
    node.wait_for("test -s /run/agent");

    let window = "{day: sat, start: '23:30', minutes: 90}";
    for (old, new, expected) in [("null", "off", "off"), ("off", window, said[1]), (window, "off", "off")] {
        update(&node, &project, &format!("updates: {old}"), &format!("updates: {new}"));
        node.wait_for(&format!("grep -x '{expected}' /run/agent"));
    }
    node.assert_no_faults();
    Some(node)
}

#[test]
fn zincati_starts_once_the_node_has_joined_and_follows_its_setting() {
    let said = ["Mon,Tue,Wed,Thu,Fri,Sat,Sun ..:00 30", "Sat 23:30 90"];
    the_agent_waits_for_the_join("fedora-coreos", "/usr/local/bin", ("zincati.service", ZINCATI), said);
}

#[test]
fn locksmith_starts_once_the_node_has_joined_and_follows_its_setting() {
    let said = ["..:00 30m UTC", "Sat 23:30 90m UTC"];
    if let Some(node) = the_agent_waits_for_the_join("flatcar", "/opt/bin", ("locksmithd.service", LOCKSMITH), said) {
        assert_eq!(node.read("/etc/flatcar/update.conf"), "GROUP=beta\nSERVER=disabled\n");
    }
}

/// Installs version 1, and offers version 2 as a security update that asks for a reboot.
const OFFER_DEB: &str = r#"set -e
mkdir -p /srv/repo /srv/tool/DEBIAN && cd /srv/repo
printf '#!/bin/sh\ntouch /run/reboot-required\n' >../tool/DEBIAN/postinst; chmod +x ../tool/DEBIAN/postinst
for version in 1 2; do
    printf 'Package: tool\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $version >../tool/DEBIAN/control
    dpkg-deb -b ../tool $version.deb
done
dpkg -i 1.deb
entry() { echo "$(sha256sum <$1 | cut -c-64)$2$(stat -c %s $1)"; }
{ cat ../tool/DEBIAN/control; echo 'Filename: ./2.deb'; echo "SHA256: $(entry 2.deb $'\nSize: ')"; } >Packages
printf '%s\n' 'Origin: Debian' 'Label: Debian-Security' 'Codename: trixie-security' "Date: $(date -Ru)" 'SHA256:' \
    " $(entry Packages ' ') Packages" >Release
rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list"#;

/// As `OFFER_DEB`. dnf knows by its name that this package needs a reboot.
const OFFER_RPM: &str = r#"set -e
mkdir -p /srv/repo /etc/yum.repos.d /etc/dnf/vars && cd /srv/repo
for version in 1 2; do
    printf '%s\n' 'Name: linux-firmware' "Version: $version" 'Release: 1' 'Summary: none' 'License: none' 'BuildArch: noarch' \
        'Provides: dnf-plugins-core' '%description' '%files' >tool.spec
    rpmbuild --quiet -bb --define '_rpmdir /srv/repo' tool.spec
done
rpm -i noarch/linux-firmware-1-1.noarch.rpm
echo '<updates><update type="security"><id>A-1</id><pkglist><collection><package name="linux-firmware" epoch="0"
    version="2" release="1" arch="noarch"/></collection></pkglist></update></updates>' >/srv/updateinfo.xml
createrepo_c -q . && modifyrepo_c /srv/updateinfo.xml repodata
echo 1 >/etc/dnf/vars/releasever
printf '[tool]\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/tool.repo"#;

/// Gives the times of `/times` in turn, and then stays at the last.
const DATE: &str = r#"#!/bin/sh
[ "$*" = +%s ] || exec /usr/bin/date "$@"
/usr/bin/date -ud "$(head -1 /times)" +%s; sed -i '1{$!d}' /times
"#;
const SYSTEMCTL: &str = "#!/bin/sh\n[ \"$*\" != reboot ] || exec touch /rebooted\nexec /usr/bin/systemctl \"$@\"\n";

fn updates_and_reboots_only_in_its_window(os: &str, offer: &str, version: &str) -> Option<Node> {
    let lab = Image::with_package_tools().and_then(Lab::with_image)?;
    let project = project!(format!("{HEAD}nodes: {{a: {{os: {os}, updates: {{day: sun, start: '23:30'}}}}}}\n"));
    bundle(&project);
    let mut node = provisioned(&lab, &project, "a", Carrier::Tar);
    node.offline(offer).ok();
    let stock = "[Timer]\nOnCalendar=yearly\nUnit=fstrim.service\n[Install]\nWantedBy=timers.target\n";
    node.write("/usr/lib/systemd/system/dnf-automatic.timer", stock, 0o644);
    node.offline("systemctl enable dnf-automatic.timer").ok();
    boot_to_completion(&mut node);
    let next = node.sh("TZ=UTC systemctl show -P NextElapseUSecRealtime swc-os-updates.timer");
    assert!(next.starts_with("Sun ") && next.ends_with(" 23:30:00 UTC"), "{next}");

    node.write("/usr/local/sbin/date", DATE, 0o755);
    node.write("/usr/local/sbin/systemctl", SYSTEMCTL, 0o755);
    // The 5th is a Sunday.
    for (times, expected) in [
        ("2025-01-04 23:45", ("1", false)),
        ("2025-01-05 23:29", ("1", false)),
        ("2025-01-05 23:30\n2025-01-06 00:30", ("2", false)),
        ("2025-01-13 00:29", ("2", true)),
    ] {
        node.write("/times", format!("{times}\n"), 0o644);
        node.sh("systemctl start swc-os-updates.service");
        let found = (&*node.sh(version), node.exists("/rebooted"));
        assert_eq!(found, expected, "{times}\n{}", node.journal("-u swc-os-updates"));
    }
    Some(node)
}

#[test]
fn apt_updates_and_reboots_only_in_its_window() {
    if let Some(node) = updates_and_reboots_only_in_its_window("debian", OFFER_DEB, "dpkg-query -Wf '${Version}' tool")
    {
        assert_eq!(node.sh("apt-config shell stock APT::Periodic::Unattended-Upgrade"), "stock='0'");
    }
}

#[test]
fn dnf_updates_and_reboots_only_in_its_window() {
    let version = "rpm -q --qf '%{VERSION}' linux-firmware";
    if let Some(node) = updates_and_reboots_only_in_its_window("rhel", OFFER_RPM, version) {
        assert_eq!(node.sh("systemctl show -P ActiveState -P UnitFileState dnf-automatic.timer"), "inactive\ndisabled");
    }
}

/// The default hour of each of `cp-1` to `cp-COUNT`.
fn hours(count: usize, others: &str) -> Vec<String> {
    let plane = |number| format!("  cp-{number}: {{role: control-plane, init: {}}}\n", number == 1);
    let nodes: String = (1..=count).map(plane).collect();
    let project = project!(format!("{HEAD}{K3S}defaults: {{os: flatcar}}\nnodes:\n{nodes}{others}"));
    assert!(!project.golden(&[]).exits(0).output().contains("updates-overlap"));
    let hour = |number| {
        let text = project
            .read(&format!("golden/nodes/cp-{number}/etc/systemd/system/locksmithd.service.d/50-swc-updates.conf"));
        text.split_once("REBOOT_WINDOW_START=").unwrap().1[..5].to_owned()
    };
    (1..=count).map(hour).collect()
}

#[test]
fn control_planes_get_hours_of_their_own_which_new_nodes_do_not_move() {
    let all = hours(24, "");
    assert_eq!(all.iter().collect::<BTreeSet<_>>().len(), 24);
    for count in [1, 3, 9, 11] {
        assert_eq!(hours(count, "  a: {}\n  b: {}\n"), all[..count]);
    }
}

#[test]
fn check_finds_control_planes_that_could_reboot_together() {
    for (first, second, overlaps) in [
        ("os: flatcar", "os: fedora-coreos", false),
        ("updates: immediate", "updates: off", false),
        ("updates: immediate", "os: flatcar", true),
        ("updates: {start: '23:30'}", "updates: {day: mon, start: '00:15'}", true),
        ("updates: {day: sun, start: '03:00'}", "updates: {day: sun, start: '04:00'}", false),
    ] {
        let nodes = format!("nodes: {{a: {{init: true, {first}}}, b: {{{second}}}, c: {{}}}}");
        let found = project!(format!("{HEAD}{K3S}defaults: {{role: control-plane}}\n{nodes}\n")).diagnostics();
        assert_eq!(codes(&found), &["updates-overlap"][..overlaps.into()], "{nodes}");
    }
}

#[test]
fn the_default_gives_way_to_the_manifests_own_settings() {
    for (node, has_default) in [
        ("os: flatcar, files: {/etc/flatcar/update.conf: {content: GROUP=beta}}", true),
        ("os: flatcar, files: {/etc/flatcar/update.conf: {content: REBOOT_STRATEGY=off}}", false),
        ("os: flatcar, ignition: {systemd: {units: [{name: locksmithd.service, mask: true}]}}", false),
        ("os: fedora-coreos, files: {/etc/zincati/config.d/55-lock.toml: {content: '[updates]'}}", false),
        ("os: debian", false),
    ] {
        let project = project!(format!("{HEAD}{K3S}nodes: {{a: {{role: control-plane, {node}}}}}\n"));
        project.golden(&[]).ok();
        assert_eq!(project.path("golden/nodes/a/etc/swc/node/os-updates.sh").exists(), has_default, "{node}");
    }
}
