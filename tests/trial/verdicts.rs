//! What is said of each node, in each format.

use serde_json::{Value, json};

use crate::{ONE_HOST, Stage, answer, status};

const SERVICES: &str = "nodes:
  a: {}
  b:
    services:
      app: {command: [/bin/false]}
  c:
    run:
      migrate: {command: [/bin/false]}
";

fn two_failures() -> Stage {
    let stage = Stage::new(SERVICES);
    let crashing = status("done", None, &["app.service keeps restarting (restarts so far: 4)"]);
    stage.healthy(&["a"]).set("b", "look", answer("verdict", &crashing));
    stage.set("b", "unit_log", "no database\n::error::forged\n").set("b", "console", "100% of the console\n");
    stage.set("c", "look", answer("verdict", &status("failed", Some(("run migrate", "status 1")), &[])));
    stage
}

#[test]
fn a_failure_gives_its_unit_or_step_cause_line_and_logs() {
    let stage = two_failures();
    let ran = stage.try_with(&[]).exits(1);
    let lines: Vec<&str> = ran.stdout.lines().collect();
    assert!(lines[0].starts_with("a: healthy in "), "{ran}");
    let expected = [
        format!("b: failed: app.service keeps restarting (restarts so far: 4) ({})", stage.place("app:")),
        format!("c: failed: the step `run migrate` has failed: status 1 ({})", stage.place("migrate:")),
    ];
    assert_eq!(lines[1..], expected);
    ran.says("app: {command: [/bin/false]}")
        .says("help: mend it")
        .says("The end of the journal of app.service:\n  | no database\n")
        .says("The end of the console of b:\n  | 100% of the console\n");
}

#[test]
fn json_is_one_object() {
    let stage = two_failures();
    let ran = stage.try_with(&["--format", "json", "--run", "echo hello"]).exits(1);
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!([&result["passed"], &result["kvm"], &result["diagnostics"]], [&json!(false), &json!(false), &json!([])]);
    let [a, b, c] = [0, 1, 2].map(|at| &result["nodes"][at]);
    assert_eq!([&a["name"], &a["passed"], &a["failure"]], [&json!("a"), &json!(true), &Value::Null]);
    assert_eq!(a["commands"], json!([{"command": "echo hello", "boot": 1, "status": 0, "output": "hello"}]));
    assert_eq!([&b["commands"], &b["healthyBoots"]], [&json!([]), &json!(0)]);
    assert_eq!([&b["failure"]["unit"], &b["failure"]["file"]], ["app.service", "cluster.yaml"]);
    assert_eq!(b["failure"]["line"], stage.project.line_of("app:"));
    assert_eq!(b["failure"]["console"], json!(["100% of the console"]));
    assert_eq!(c["failure"]["step"], "run migrate");
}

#[test]
fn github_gets_an_annotation_for_each_failure_and_none_from_a_node() {
    let stage = two_failures();
    let ran = stage.try_with(&["--format", "github"]).exits(1);
    let output = ran.output();
    let commands: Vec<&str> = output.lines().filter(|line| line.trim_start().starts_with("::e")).collect();
    assert_eq!(commands.len(), 2, "{ran}");
    let start = format!("::error file=cluster.yaml,line={},", stage.project.line_of("app:"));
    assert!(commands[0].starts_with(&start) && commands[0].contains("100%25 of the console"), "{ran}");
}

#[test]
fn commands_run_in_each_chosen_node_and_again_after_a_reboot() {
    let stage = Stage::new("nodes:\n  a: {}\n  b: {}\n  c: {}\n");
    let command = "printf '%s\\n' \"$NODE's \\$HOME\"\necho two; test $NODE = a";
    let ran = stage.healthy(&["a", "b"]).try_with(&["--node", "a", "--node", "b", "--run", command, "--reboot"]);
    assert_eq!(ran.stdout.matches("  | a's $HOME\n  | two\n").count(), 2, "{ran}");
    assert_eq!(ran.stdout.matches("  | b's $HOME\n").count(), 1, "{ran}");
    ran.exits(1).says("a: healthy, also after a reboot").says("test $NODE = a` ended with status 1");
    assert_eq!(stage.machines().len(), 2);
}

#[test]
fn a_second_boot_is_judged_anew() {
    let stage = Stage::new(SERVICES);
    stage.healthy(&["b"]).set("b", "look.2", answer("verdict", &status("done", None, &["app.service is not running"])));
    stage.try_with(&["--node", "b"]).exits(0);
    stage.try_with(&["--node", "b", "--reboot"]).exits(1).says("failed after the reboot: app.service is not running");
}

#[test]
fn an_image_without_an_executor_is_explained() {
    let stage = Stage::new(ONE_HOST);
    stage.set("a", "look", "verdict\nagent.sh: /usr/local/bin/swc-boot: not found");
    stage.set("a", "unit_log", "/usr/local/bin/swc-boot is missing or of the wrong architecture\nFailed to start.");
    stage.try_with(&[]).exits(1).says("a: failed: no bundle has been accepted: /usr/local/bin/swc-boot is missing");
}

#[test]
fn the_first_executor_is_judged_by_its_tasks_and_units() {
    let stage = Stage::new(SERVICES);
    let mut done = status("done", None, &[]);
    done.as_object_mut().unwrap().remove("health");
    stage.set("b", "look", answer("verdict", &done)).set("b", "unwell_units", "other.service loaded failed failed");
    stage.try_with(&["--node", "b"]).exits(0).says("its executor has no `status --healthy`");
    stage.set("b", "unwell_units", "app.service loaded activating auto-restart app");
    stage.try_with(&["--node", "b"]).exits(1).says("app.service has failed or keeps restarting");
}

#[test]
fn no_secret_is_shown_or_kept_in_a_log() {
    let stage = Stage::new(
        "secrets:\n  token: {file: /run/token}\nnodes:\n  a:\n    files:\n      /etc/app: {content: '${{ secrets.token }}'}\n",
    );
    stage.project.write("token", "hunter2-and-more\n");
    for call in ["console", "unit_log", "whole_log"] {
        stage.set("a", call, "the token is hunter2-and-more\n");
    }
    stage.set("a", "look", answer("verdict", &status("failed", Some(("x", "hunter2-and-more is wrong")), &[])));
    let ran = stage.try_with(&["--secret", "token=token", "--keep", "kept"]).exits(1).says("the token is [secret]");
    let kept = ["console.log", "journal.log"].map(|name| stage.project.read(&format!("kept/a/{name}")));
    assert_eq!(kept, ["the token is [secret]\n"; 2]);
    assert!(!(ran.output() + &stage.recorded("a", "arguments")).contains("hunter2"));
}
