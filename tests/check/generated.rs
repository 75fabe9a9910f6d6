//! What the compiler supplies, where a warning would only tell people to write it.

use std::process::Command;

use swc_lab::{HEAD, Project, Run, project};

use crate::host;

/// Every line of the golden tree, after its file's path. The manifest must draw no warning.
fn reviewed(project: &Project) -> String {
    project.check(&["--deny-warnings"]).exits(0);
    project.golden(&[]).exits(0);
    Command::new("grep").args(["-r", "", "golden"]).current_dir(project.root()).run().ok()
}

fn has(tree: &str, file: &str, text: &str) -> bool {
    tree.lines().filter_map(|line| line.split_once(':')).any(|(path, line)| path.contains(file) && line.contains(text))
}

pub fn control_plane(settings: &str) -> Project {
    let indented: String = settings.lines().map(|line| format!("    {line}\n")).collect();
    project!(format!(
        "{HEAD}kubernetes: {{distribution: kubeadm, version: {}, install: image}}
nodes:\n  cp-1:\n    role: control-plane\n    addresses: [192.0.2.10]\n{indented}",
        swc_lab::kube::VERSION
    ))
}

#[test]
fn containerd_is_told_where_the_hosts_files_are() {
    let hosts = "files: {/etc/containerd/certs.d/docker.io/hosts.toml: {content: 'server = \"https://example.org\"'}}";
    let is_named = |settings| has(&reviewed(&control_plane(settings)), "config.toml", "\"/etc/containerd/certs.d\"");
    assert!(is_named(hosts) && !is_named(""));
}

#[test]
fn a_sysctl_brings_its_module() {
    let is_loaded = |settings| has(&reviewed(&host(settings)), "modules-load.d", "nf_conntrack");
    assert!(is_loaded("sysctls: {net.netfilter.nf_conntrack_max: 1048576}"));
    assert!(is_loaded("files: {/etc/sysctl.d/90-a.conf: {content: 'net/netfilter/nf_conntrack_max = 1048576'}}"));
    assert!(!is_loaded("sysctls: {vm.swappiness: 1}"));
}

#[test]
fn protected_kernel_defaults_are_set() {
    let is_set = |settings| has(&reviewed(&control_plane(settings)), "sysctl.d", "vm.overcommit_memory");
    assert!(is_set("kubelet: {protectKernelDefaults: true}") && !is_set(""));
}

#[test]
fn ubuntus_ssh_socket_follows_a_new_port() {
    let restarts = |os: &str, line: &str| {
        let settings = format!("os: {os}\nfiles: {{/etc/ssh/sshd_config.d/10-a.conf: {{content: '{line}'}}}}");
        reviewed(&host(&settings)).contains("try-restart ssh.socket")
    };
    assert!(
        restarts("ubuntu", "Port 2222") && !restarts("ubuntu", "MaxAuthTries 3") && !restarts("debian", "Port 2222")
    );
}
