//! What `check` and the bundle make of SELinux and firewalld. `tests/vm/` boots them.

use swc_lab::{HEAD, codes, project};

const K3S: &str = "kubernetes: {distribution: k3s, version: v1.34.3+k3s1, endpoint: api.example.org, \
    download: {sha256: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17}}\n\
    defaults: {role: control-plane, arch: x86_64}\n";

#[test]
fn a_program_is_judged_by_the_place_where_it_really_lies() {
    let script = r##"{content: "#!/bin/sh\n", mode: "0755"}"##;
    let disk = |point: &str| format!("mounts: {{{point}: {{device: /dev/vdb}}}}");
    for (os, path, command, more, is_denied) in [
        ("rhel", "/var/lib/app/app", "/var/lib/app/app", "", true),
        ("rhel", "/srv/app", "/srv/app", "", true),
        ("rhel", "/data/app", "/data/app", &disk("/data"), true),
        ("rhel", "/opt/data/app", "/opt/data/app", &disk("/opt/data"), false),
        ("rhel", "/srv/app", "app", "links: {/usr/local/bin/app: ../../../srv/app}", true),
        ("rhel", "/srv/a/app", "/opt/a/app", "links: {/opt/a: /srv/a}", true),
        ("rhel", "/opt/a/app", "/srv/app", "links: {/srv/app: /opt/a/app}", false),
        ("rhel", "/srv/app", "/bin/sh, /srv/app", "", false),
        ("rhel", "/srv/app", "/srv/app", "run: {a: {command: [semanage, fcontext, -at, bin_t, /srv/app]}}", false),
        ("fedora-coreos", "/opt/app", "/opt/app", "", true),
        ("fedora-coreos", "/usr/local/bin/app", "app", "", false),
        ("debian", "/srv/app", "/srv/app", "", false),
    ] {
        let node =
            format!("os: {os}, files: {{{path}: {script}}}, services: {{app: {{command: [{command}]}}}}, {more}");
        let found = project!(format!("{HEAD}nodes: {{a: {{{node}}}}}\n")).diagnostics();
        assert_eq!(codes(&found), &["selinux-program-place"][..is_denied.into()], "{node}");
    }
}

#[test]
fn k3s_needs_its_policy_where_its_installer_does() {
    for (node, is_missing) in [
        ("os: rhel", true),
        ("os: rhel, packages: {k3s-selinux: true}", false),
        ("os: rhel, packages: {k3s-selinux: false}", false),
        ("os: fedora-coreos", false),
        ("os: fedora-coreos, k3s: {selinux: true}", true),
        ("os: debian", false),
    ] {
        let found = project!(format!("{HEAD}{K3S}nodes: {{a: {{{node}}}}}\n")).diagnostics();
        assert_eq!(codes(&found), &["selinux-policy-missing"][..is_missing.into()], "{node}");
    }
}

#[test]
fn firewalld_is_left_to_a_manifest_that_sees_to_it() {
    for (cluster, node, is_named) in [
        (K3S, "", true),
        (K3S, "firewall: {inbound: accept}", true),
        (K3S, "run: {open: {command: [firewall-cmd, --add-port=6443/tcp]}}", false),
        (K3S, "files: {/etc/open.sh: {source: open.sh}}", false),
        ("", "firewall: {inbound: drop}", true),
        ("", "firewall: {inbound: drop}, provided: {units: [firewalld.service]}", false),
        ("", "", false),
    ] {
        let project = project!(format!("{HEAD}{cluster}nodes: {{a: {{os: rhel, {node}}}}}\n"));
        project.write("open.sh", "firewall-cmd --add-port=6443/tcp\n").compile(&[]);
        let plan = project.swc_gen(&["inspect", "out/nodes/a/bundle.tar.gz", "/etc/swc/plan.json"]).ok();
        assert_eq!(plan.contains("firewalld.service"), is_named, "{cluster} {node}");
    }
}
