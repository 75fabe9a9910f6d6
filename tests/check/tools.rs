//! `check --with-tools`, with the real programs.

use swc_lab::{Diagnostic, Lab, Project, Run, codes, kube, need, write_file};

use crate::{example, examples, host};

const ASK: &[&str] = &["--with-tools", "--format", "json"];

#[test]
fn tools_that_are_not_installed_are_named() {
    let project = host("{}");
    let ran = project.command().args(["check", "cluster.yaml", "--with-tools"]).env("PATH", project.root()).run();
    ran.exits(0).says("not asked: systemd-analyze, cloud-init");
}

#[test]
fn ignition_validate_refuses_what_the_rules_do_not_know() {
    let Some(_) = need::program("ignition-validate", "ignition") else { return };
    let project = host(
        "os: flatcar\nignition: {storage: {disks: [{device: /dev/a, partitions: [{number: 1, typeGuid: linux}]}]}}",
    );
    project.check(&[]).exits(0);
    let found = Diagnostic::parse(project.check(ASK));
    assert!(codes(&found) == ["tool-error"] && found[0].message.contains("typeGuid"), "{found:?}");
}

#[test]
fn kubeadm_is_asked_about_its_configuration() {
    let Some(programs) = kube::programs() else { return };
    let ask = |project: &Project| {
        let path = project.path("bin");
        std::fs::create_dir_all(&path).unwrap();
        std::os::unix::fs::symlink(programs.join("kubeadm"), path.join("kubeadm")).unwrap();
        Diagnostic::parse(project.command().args(["check", "cluster.yaml"]).args(ASK).env("PATH", path).run())
    };
    assert_eq!(ask(&example("kubeadm-wireguard")), []);
    assert_eq!(ask(&example("kubeadm-dual-stack")), []);
    let project = example("kubeadm-wireguard");
    project.replace(
        "cluster.yaml",
        "defaults:\n",
        "defaults:\n  kubeadm: {ClusterConfiguration: {encryptionAlgorithm: ROT13}}\n",
    );
    assert_eq!(codes(&ask(&project))[..1], ["tool-error"]);
}

/// Debian's root has systemd-analyze, nft and cloud-init.
#[test]
fn debians_tools_pass_the_examples_find_faults_and_change_nothing() {
    let Some(lab) = Lab::new() else { return };
    let mut node = lab.node("tools");
    write_file(node.path("/usr/local/bin/swc-gen"), std::fs::read(env!("CARGO_BIN_EXE_swc-gen")).unwrap(), 0o755);
    node.boot();
    let ask = |project: &Project| {
        std::process::Command::new("cp").arg("-rT").arg(project.root()).arg(node.path("/srv")).run().ok();
        Diagnostic::parse(node.run("cd /srv && swc-gen check cluster.yaml --with-tools --format json"))
    };
    let state = "nft list ruleset; find /etc /root /tmp/* /var/lib /run/systemd/system -newer /usr/local/bin/swc-gen | sort; true";
    let before = node.sh(state);
    for name in examples() {
        assert_eq!(ask(&example(&name)), [], "{name}");
    }
    let table = "table inet a {\\n chain b {\\n type filter hook input priority 0\\n tcp dprot 22 accept\\n }\\n}\\n";
    for (settings, code, words) in [
        ("cloudInit: {snap: {commands: 1}}".to_owned(), "tool-error", "snap.commands"),
        (format!("files: {{/etc/a.nft: {{content: \"{table}\"}}}}"), "tool-error", "dprot"),
        (
            "units: {a.service: {content: \"[Service]\\nExecStart=/bin/true\\nRootImageOptions=a:b\\n\"}}".to_owned(),
            "tool-warning",
            "a.service:3",
        ),
    ] {
        let found = ask(&host(&settings));
        assert!(codes(&found) == [code] && found[0].message.contains(words), "{settings}: {found:?}");
    }
    assert_eq!(node.sh(state), before);
}
