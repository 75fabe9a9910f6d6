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
