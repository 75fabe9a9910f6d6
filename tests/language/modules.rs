use swc_lab::{Project, project};

use super::{assert_finds, golden};

fn agent(old: &str, new: &str) -> Project {
    let project = project!();
    project.copy_from("examples/node-agent").replace("cluster.yaml", old, new);
    project
}

fn line_of(project: &Project, text: &str) -> String {
    format!("cluster.yaml:{}", project.line_of(text))
}

#[test]
fn a_missing_required_option_is_shown_where_the_module_is_used() {
    let project = agent("      options: {clusterId: \"prod 100% $HOME\"}\n", "");
    project.replace(
        "cluster.yaml",
        "    modules:\n      agent:\n        options: {enableContainers: false, apply: false, intervalSecs: 60}",
        "",
    );
    assert_finds(&project, &format!("{} option-missing", line_of(&project, "    agent:")), "`clusterId` is required");
}

#[test]
fn a_bad_option_is_shown_at_the_users_line() {
    for (value, code, text) in [
        ("intervalSecs: soon", "option-invalid", "is not of type \"integer\""),
        ("intervalSecs: 0", "option-invalid", "minimum of 1"),
        ("intervalSecs: [1]", "option-invalid", "is not of type \"integer\""),
        ("intervalSec: 60", "option-unknown", "did you mean `intervalSecs`?"),
        ("stateDir: var/lib/agent", "value-invalid", "is not absolute"),
    ] {
        let project = agent("intervalSecs: 60", value);
        let place = format!("{} {code}", line_of(&project, value));
        let found = super::findings(&project);
        assert!(found.first().is_some_and(|first| first.starts_with(&place) && first.contains(text)), "{found:#?}");
    }
}

#[test]
fn an_option_is_taken_as_the_type_that_it_declares() {
    let project =
        agent("apply: false, intervalSecs: 60", "apply: 'false', intervalSecs: '60', clusterId: 1.30, nodeId: true");
    let unit = golden(&project, &[])("host-2/etc/systemd/system/node-agent.service");
    assert!(
        unit.contains("--cluster-id 1.30 --node-id true --interval-secs 60 --pid-dir /var/lib/node-agent/pids\n"),
        "{unit}"
    );
}

#[test]
fn two_instances_keep_their_own_options_and_lie_below_the_manifest() {
    let project = super::manifest(
        "
nodes:
  a:
    modules:
      one: {source: lib/site.yaml, options: {name: one}}
      two: {source: lib/site.yaml, options: {name: two}}
    files: {/etc/two: {content: mine}}
",
    );
    project.write("lib/site.j2", "site ${{ options.name }}").write(
        "lib/site.yaml",
        "apiVersion: swc/v1\nkind: Module\noptions: {name: {type: string}}\nsettings:\n  files:\n    /etc/${{ options.name }}: {template: site.j2}\n",
    );
    let file = golden(&project, &[]);
    assert_eq!([file("a/etc/one"), file("a/etc/two")], ["site one", "mine"]);
}
