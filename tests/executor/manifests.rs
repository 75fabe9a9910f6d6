//! Where the compiler and the executor must agree: what `check` passes, the executor takes.

use serde_json::{Value, json};
use swc_lab::{Project, project};

use crate::support::Scratch;

/// A project with one plain host, whose settings start on line 5.
fn host(settings: &str) -> Project {
    let indented: String = settings.lines().map(|line| format!("    {line}\n")).collect();
    let project = project!();
    project.write("cluster.yaml", format!("apiVersion: swc/v1\nname: demo\nnodes:\n  a:\n{indented}"));
    project
}

/// Compiles the host, and applies its bundle to an empty root.
fn applied(project: &Project) -> Scratch {
    project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).exits(0);
    let scratch = Scratch::new();
    scratch.swc_boot(&["apply", &scratch.keep(&project.bytes("out/nodes/a/bundle.tar.gz"))]).ok();
    scratch
}

#[test]
fn a_unit_starts_only_if_its_install_sections_ask_for_a_normal_boot() {
    let scratch = applied(&host(
        r#"vars: {job: "[Service]\nType=oneshot\nExecStart=/usr/bin/true\n[Install]\n"}
units:
  hook.service: {content: "${{ vars.job }}WantedBy=halt.target \\\n# and\n  reboot.target\n"}
  both.service: {content: "${{ vars.job }}WantedBy=halt.target \\\n  multi-user.target\n"}
  moved.service:
    content: "${{ vars.job }}WantedBy=multi-user.target\n"
    dropIns: {later.conf: "[Install]\nWantedBy=\nWantedBy=sleep.target\n"}"#,
    ));
    let plan: Value = serde_json::from_str(&scratch.read("/etc/swc/plan.json")).unwrap();
    let units = &plan["tasks"]["main"]["steps"].as_array().unwrap().last().unwrap()["do"]["units"];
    assert_eq!(units["start"], json!(["both.service"]));
    assert_eq!(units["enable"], json!(["both.service", "hook.service", "moved.service", "swc-node-bootstrap.service"]));
}

#[test]
fn a_link_that_climbs_past_the_root_leads_where_the_kernel_would_take_it() {
    let links = [
        ("/etc/a", "../../opt/app", "/opt/app"),
        ("/etc/b", "../opt/app", "../opt/app"),
        ("/etc/c", "/../srv/../../opt/app/", "/opt/app/"),
        ("/etc/d", "../..", "/"),
    ];
    let written: String = links.iter().map(|(path, target, _)| format!("  {path}: {target}\n")).collect();
    let scratch = applied(&host(&format!("links:\n{written}")));
    for (path, _, target) in links {
        assert_eq!(std::fs::read_link(scratch.path(path)).unwrap().to_str(), Some(target));
    }
}

/// The code and line of each diagnostic.
fn diagnostics(project: &Project) -> Vec<(String, usize)> {
    project.diagnostics().into_iter().map(|each| (each.code, each.line)).collect()
}

#[test]
fn a_file_where_the_executor_keeps_its_own_is_reported_once() {
    for path in ["/var/lib/swc/notes", "/var/lib/swc/done", "/var/lib/swc", "/etc/swc", "/etc/swc/plan.json/x"] {
        let project = host(&format!("files:\n  {path}: {{content: hi}}"));
        assert_eq!(diagnostics(&project), [("path-reserved".to_owned(), 6)], "{path}");
    }
    assert!(applied(&host("directories: {/var/lib/swc/extra: {}}")).path("/var/lib/swc/extra").is_dir());
}

#[test]
fn what_the_executor_would_refuse_is_an_error_at_its_line_that_no_waiver_lifts() {
    let long = format!("/{}", "d".repeat(198)).repeat(20) + "/0123456789";
    for settings in [
        "files:\n  /var/lib/swc/notes: {content: hi}".to_owned(),
        format!("files:\n  ? {long}\n  : {{content: hi, owner: nobody}}"),
    ] {
        let project = host(&settings);
        let waivers = "waive: {path-reserved: it is wanted, plan-refused: so is this}\n";
        project.write("cluster.yaml", project.read("cluster.yaml") + waivers);
        assert_eq!(diagnostics(&project), [("plan-refused".to_owned(), 6)], "{settings}");
        project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).exits(1).says("swc-boot would refuse this");
    }
}

#[test]
fn a_bundle_over_the_executors_limits_is_reported_at_its_largest_file() {
    let project = host("files:\n  /opt/a: {source: a}\n  /opt/b: {source: b}\n  /opt/c: {source: a}");
    project.write("a", vec![0; 40 << 20]).write("b", vec![0; 47 << 20]);
    assert_eq!(diagnostics(&project), []);
    project.write("b", vec![0; 49 << 20]);
    assert_eq!(diagnostics(&project), [("executor-limit".to_owned(), 7)]);
}
