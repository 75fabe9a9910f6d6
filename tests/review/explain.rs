use swc_lab::Project;

use crate::{manifest, run};

fn layered() -> Project {
    let project = manifest(
        "include: [base.yaml]
pools:
  web:
    sysctls: {vm.swappiness: 10}
    modules: {agent: {source: agent.yaml}}
nodes:
  a:
    pools: [web]
    files:
      /etc/motd: {content: 'I am ${{ node.name }}'}
",
    );
    let base = "defaults:\n  sysctls: {vm.swappiness: 60}\n  files:\n    /etc/motd: {content: hello, mode: 0640}\n";
    let module = "apiVersion: swc/v1\nkind: Module\nsettings:\n  services:\n    agent: {command: /usr/bin/agent}\n";
    project.write("base.yaml", base).write("agent.yaml", module);
    project
}

#[test]
fn a_value_names_its_layer_and_the_one_it_replaces() {
    let wanted = "\
sysctls.vm.swappiness is 10
  set at cluster.yaml:6:15 (pool web)
  replaces base.yaml:2:13 (defaults), where it is 60
";
    assert_eq!(run(&layered(), "explain cluster.yaml a sysctls.vm.swappiness").ok(), wanted);
}

#[test]
fn a_file_or_unit_leads_back_to_its_lines() {
    let project = layered();
    let explain = |subject: &str| run(&project, &format!("explain cluster.yaml a {subject}"));
    let motd = explain("/etc/motd").exits(0).says("because of cluster.yaml:12:7, nodes.a.files./etc/motd");
    motd.says("mode is 0640\n  set at base.yaml:4:33 (defaults)").says("where it is 'I am ${{ node.name }}'");
    explain("/etc/systemd/system/agent.service").exits(0).says("set at agent.yaml:5:13 (module)");
    explain("agent.service").exits(0).says("is a unit, enabled").says("agent.yaml:5:5");
    explain("pools").exits(0).says("pools is [web]\n  set at cluster.yaml:10:5 (node a)");
    explain("name").exits(0).says("name is demo\n  set at cluster.yaml:2:1\n");
    explain("/etc/modt").exits(1).says("did you mean `/etc/motd`");
    run(&project, "explain cluster.yaml b /etc/motd").exits(2).says("no node `b`");
}

#[test]
fn a_default_is_given_with_its_value_and_its_rule() {
    let project = swc_lab::project!(format!(
        "{}kubernetes: {{distribution: kubeadm, version: 1.34.3, install: image}}
network: {{mesh: wireguard}}
nodes:
  a: {{role: control-plane, addresses: [192.0.2.10], files: {{/etc/a.conf: {{content: a}}}}}}
",
        swc_lab::HEAD
    ));
    let explain = |subject: &str| run(&project, &format!("explain cluster.yaml a {subject}"));
    for (subject, value, rule) in [
        ("os", "is debian, by default", "Decides the carrier"),
        ("swap", "is false, by default", "the default on Kubernetes nodes"),
        ("schedulable", "is true, by default", "only when the manifest has no worker"),
        ("network.pods", "is [10.244.0.0/16], by default", "One range per family"),
        ("network.podMtu", "is 1440, by default", "less the mesh's overhead"),
        ("kubernetes.endpoint", "is 192.0.2.10:6443, by default", "the one control plane's address"),
        ("files./etc/a.conf.mode", "is 0644, by default", "0600 for a file that holds a secret"),
        ("firewall.inbound", "is left at its default", "The default is `accept`"),
        ("sysctls", "is not set", "Kernel parameters"),
    ] {
        explain(subject).exits(0).says(&format!("{subject} {value}\n")).says(rule);
    }
    for absent in ["files./etc/b.mode", "network.podMut", "sysctls.vm.swappiness"] {
        explain(absent).exits(1).says("nothing sets");
    }
}
