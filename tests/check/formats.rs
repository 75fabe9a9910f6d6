//! The output formats, `--deny-warnings` and `explain`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use swc_lab::{Project, project};

use crate::host;

/// An error with a second place, and a warning.
fn two_mistakes() -> Project {
    host(
        "units:
  a.service:
    content: |
      [Service]
      ExecStart=/usr/bin/true
      ExecStart=/usr/bin/false
      Restart={100%}",
    )
}

fn output(project: &Project, file: &str, format: &str) -> String {
    project.write(file, project.read("cluster.yaml"));
    project.swc_gen(&["check", file, "--format", format]).exits(1).stdout
}

#[test]
fn people_see_both_places_the_fix_and_a_tally() {
    let ran = two_mistakes().check(&[]).exits(1).says("error[unit-exec-twice]").says("cluster.yaml:10:21");
    let ran = ran.says("the first command").says("help: in a drop-in").says("1 error and 1 warning");
    assert_eq!(ran.stdout, "");
    host("{}").check(&[]).exits(0).says("no mistakes found");
}

#[test]
fn json_has_the_other_place_and_the_nodes() {
    let output: Value = serde_json::from_str(&output(&two_mistakes(), "a.yaml", "json")).unwrap();
    let first = &output["diagnostics"][0];
    assert_eq!(first["related"], json!([{"file": "a.yaml", "line": 9, "column": 21, "message": "the first command"}]));
    assert_eq!((&first["line"], &first["column"], &first["nodes"]), (&json!(10), &json!(21), &json!(["host-1"])));
}

#[test]
fn github_gets_one_escaped_command_for_each() {
    let output = output(&two_mistakes(), "./a,b.yaml", "github");
    let lines: Vec<&str> = output.lines().collect();
    assert_eq!(lines.len(), 2);
    assert!(
        lines[0].starts_with("::error file=a%2Cb.yaml,line=10,col=21,endColumn=35,title=unit-exec-twice::a.service")
    );
    assert!(lines[1].starts_with("::warning ") && lines[1].contains("{100%25}") && lines[1].contains("%0Ahelp: "));
}

#[test]
fn sarif_has_rules_results_and_regions() {
    let log: Value = serde_json::from_str(&output(&two_mistakes(), "my cluster.yaml", "sarif")).unwrap();
    let run = &log["runs"][0];
    assert_eq!(log["version"], "2.1.0");
    for (result, level) in run["results"].as_array().unwrap().iter().zip(["error", "warning"]) {
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
        assert_eq!(result["level"], level);
    }
    let region = json!({"startLine": 10, "startColumn": 21, "endColumn": 35});
    let place = json!({"artifactLocation": {"uri": "my%20cluster.yaml"}, "region": region});
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"], place);
    assert!(run["results"][1]["message"]["text"].as_str().unwrap().contains("{{100%}}"));
}

#[test]
fn a_file_that_cannot_be_read_is_reported_in_the_format_asked_for() {
    for (format, text) in [("json", "\"file-unreadable\""), ("sarif", "\"file-unreadable\""), ("github", "::error ")] {
        assert!(project!().check(&["--format", format]).exits(1).stdout.contains(text));
    }
}

#[test]
fn warnings_fail_only_when_denied() {
    let project = host("services: {a: {command: [/opt/a]}}");
    project.check(&[]).exits(0).says("warning[unit-program-missing]");
    project.check(&["--deny-warnings", "--format", "json"]).exits(1).says("\"severity\": \"warning\"");
}

#[test]
fn every_code_is_listed_once_and_explained() {
    let project = project!();
    let listed = crate::codes::listed();
    assert_eq!(listed.iter().collect::<BTreeSet<_>>().len(), listed.len(), "a code is listed twice");
    // The sources tell which codes exist, whether or not a subject lists them.
    let pattern = r#"= \(Error\|Fatal\|Warning\) "[a-z0-9-]*""#;
    let sources = swc_lab::Run::run(
        std::process::Command::new("grep").args(["-rho", pattern]).arg(swc_lab::workspace().join("src")),
    )
    .ok();
    let declared: BTreeSet<&str> = sources.lines().filter_map(|line| line.split('"').nth(1)).collect();
    assert_eq!(listed.iter().map(String::as_str).collect::<BTreeSet<_>>(), declared);

    project.swc_gen(&["explain", "unit-cycle"]).exits(0).says("unit-cycle (error)").says("wait for each other");
    project.swc_gen(&["explain", "unit-cylce"]).exits(2).says("did you mean `unit-cycle`?");
}
