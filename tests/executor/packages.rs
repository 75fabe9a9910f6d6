//! The real apt and dnf, on repositories that the tests make.

use serde_json::{Value, json};
use swc_lab::{HOST, Image, Lab, Node, Response, Run, Server, executor};

use crate::support::{Bundle, apply_inside, debian};

/// Version 1.0-1 kills the package manager and the executor in the middle of its setup, if `/cut` exists.
const MAKE_DEBS: &str = r#"
set -e
rm -f /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*prox*
mkdir -p /srv/repo /srv/tool/DEBIAN /srv/tool/etc && cd /srv/repo
for version in 1.0-1 1.01-1; do
    printf 'Package: tool\nVersion: 2:%s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $version >../tool/DEBIAN/control
    printf '%s\n' '#!/bin/sh' 'rm /cut || exit 0' 'apt=$(ps -o ppid= $PPID)' 'kill -9 $(ps -o ppid= $apt) $apt $PPID' \
        >../tool/DEBIAN/postinst
    chmod +x ../tool/DEBIAN/postinst
    echo /etc/tool.conf >../tool/DEBIAN/conffiles
    echo packaged >../tool/etc/tool.conf
    dpkg-deb -b ../tool $version.deb >/dev/null
    cat ../tool/DEBIAN/control
    printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $version $(stat -c %s $version.deb) $(sha256sum <$version.deb | cut -c-64)
done >Packages
"#;

const MAKE_RPMS: &str = r#"
set -e
mkdir -p /srv/repo /etc/yum.repos.d && cd /srv/repo
for version in 1.0 2.0; do
    printf '%s\n' 'Name: tool' "Version: $version" 'Release: 1' 'Summary: none' 'License: none' 'BuildArch: noarch' '%description' \
        '%install' 'mkdir -p %{buildroot}/etc; echo packaged >%{buildroot}/etc/tool.conf' '%files' '%config /etc/tool.conf' >tool.spec
    rpmbuild --quiet -bb --define '_rpmdir /srv/repo' tool.spec
done
createrepo_c -q .
mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever
"#;

/// Debian has dnf 4. This adds a rule of dnf5, which knows a command's own options only after that command.
const AS_STRICT_AS_DNF5: &str = r#"#!/bin/sh
echo "$*" >>/dnf-calls
case "$*" in *--downloadonly*install*) echo 'Unknown argument "--downloadonly" for command "dnf5"' >&2; exit 2 ;; esac
exec /usr/bin/dnf "$@"
"#;

fn installing(manager: &str, source: (&str, &str), install: Value) -> Bundle {
    let step = json!({"name": "packages", "image": true, "do": {"packages": {"manager": manager, "install": install}}});
    Bundle::new().file(source.0, 0o644, source.1).file("/etc/tool.conf", 0o644, "mine").step_in("main", step)
}

fn with_apt(url: &str, install: Value) -> Bundle {
    installing("apt", ("/etc/apt/sources.list.d/tool.list", &format!("deb [trusted=yes] {url} ./\n")), install)
}

fn with_debs(lab: &Lab) -> Node {
    let node = debian(lab);
    node.offline(MAKE_DEBS).ok();
    node
}

const APT_STATE: &str = "dpkg-query -Wf '${db:Status-Abbrev}${Version}\n' tool; cat /etc/tool.conf";

#[test]
fn apt_finishes_an_interrupted_install_and_then_does_nothing() {
    let Some(lab) = Lab::new() else { return };
    let (node, server) = (with_debs(&lab), Server::http((HOST, 8080)));
    let bundle = |version: &str| with_apt(&server.url("/repo"), json!({"tool": version, "awk": null}));
    server.route("/repo*", |_| Response::new(500, ""));
    node.write("/etc/apt/apt.conf.d/quick", "Acquire::Retries 0;\n", 0o644);
    apply_inside(&node, &bundle("1.0"), "--patience 0").exits(1).says("packages cannot be fetched");
    server.folder("/repo", node.path("/srv/repo"));
    apply_inside(&node, &bundle("3"), "--update").exits(3).says("no repository offers tool 3").says("2:1.0-1");

    node.write("/cut", "", 0o644);
    assert!(!apply_inside(&node, &bundle("1.0"), "--update; exit $?").success());
    node.offline("swc-boot status").exits(1).says("interrupted");
    assert_eq!(node.offline(&format!("swc-boot apply && swc-boot verify; {APT_STATE}")).ok(), "hi 2:1.0-1\nmine");

    let hits = server.hits("/*");
    apply_inside(&node, &bundle("1.0-1"), "--update").ok();
    assert_eq!(server.hits("/*"), hits);
    apply_inside(&node, &bundle("1.01"), "--update").ok();
    assert_eq!(node.offline(APT_STATE).ok(), "hi 2:1.01-1\nmine");
    node.offline("dpkg --force-hold -r tool; swc-boot verify").exits(1).says("package tool: missing");
}

#[test]
fn under_root_packages_and_users_go_in_by_chroot() {
    let Some(lab) = Lab::new() else { return };
    let node = with_debs(&lab);
    let user = json!({"name": "user", "image": true, "do": {"user": {"name": "baked", "system": true}}});
    let archive = lab.scratch().join("image.tar.gz");
    std::fs::write(&archive, with_apt("file:/srv/repo", json!({"tool": "1.0"})).step_in("main", user).pack()).unwrap();
    std::process::Command::new(executor!()).arg("bake").arg(archive).arg("--root").arg(node.root()).run().ok();
    assert_eq!(node.offline(&format!("id -un baked; {APT_STATE}")).ok(), "baked\nhi 2:1.0-1\nmine");
    assert!(!node.exists("/var/lib/swc") && !node.exists("/etc/swc") && !node.exists("/proc/self"));
}

#[test]
fn dnf_installs_and_holds_a_version_and_refuses_an_unsigned_package() {
    let Some(lab) = Image::with_package_tools().and_then(Lab::with_image) else { return };
    let (node, server) = (debian(&lab), Server::http((HOST, 8080)));
    node.offline(MAKE_RPMS).ok();
    node.write("/usr/local/sbin/dnf", AS_STRICT_AS_DNF5, 0o755);
    let bundle = |checked: u8, version: &str| {
        let source = format!(
            "[tool]\nbaseurl={}\ngpgcheck={checked}\ngpgkey=file:///key\nexclude=tool\nretries=1\n",
            server.url("/repo")
        );
        installing("dnf", ("/etc/yum.repos.d/tool.repo", &source), json!({"tool": version}))
    };
    apply_inside(&node, &bundle(0, "1.0"), "--patience 0").exits(1).says("packages cannot be fetched");
    server.folder("/repo", node.path("/srv/repo"));
    apply_inside(&node, &bundle(1, "1.0"), "--update").exits(3).says("signature");
    apply_inside(&node, &bundle(0, "1.0"), "--update").ok();
    let state = "rpm -q tool; cat /etc/tool.conf; swc-boot verify";
    let upgrade = format!("dnf -qy --disableexcludes=tool upgrade >&2; {state}");
    assert_eq!(node.offline(&upgrade).ok(), "tool-1.0-1.noarch\nmine");
    apply_inside(&node, &bundle(0, "2.*"), "--update").ok();
    assert_eq!(node.offline(state).ok(), "tool-2.0-1.noarch\nmine");
    assert!(node.read("/dnf-calls").contains("--downloadonly"));
}

#[test]
fn a_step_that_installs_once_leaves_any_version_alone() {
    let Some(lab) = Lab::new() else { return };
    let (node, server) = (with_debs(&lab), Server::http((HOST, 8080)));
    server.folder("/repo", node.path("/srv/repo"));
    let once = |name: &str, version: &str| {
        let mut bundle = with_apt(&server.url("/repo"), json!({"tool": version}));
        let step = &mut bundle.plan["tasks"]["main"]["steps"][0];
        (step["name"], step["repeat"]) = (name.into(), "never".into());
        bundle
    };
    apply_inside(&node, &once("first", "1.0"), "").ok();
    assert_eq!(node.offline(APT_STATE).ok(), "hi 2:1.0-1\nmine");
    node.offline("apt-get -qy --allow-change-held-packages install tool").ok();
    // Under a new name, the journal does not hold it back.
    for name in ["first", "second"] {
        apply_inside(&node, &once(name, "1.0"), "--update").ok();
        assert!(node.offline(&format!("swc-boot verify && {APT_STATE}")).ok().ends_with("2:1.01-1\nmine"));
    }
}
