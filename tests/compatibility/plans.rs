//! Plan format 1 is frozen. `plan-format-1/` holds its schema and a plan that uses all of it, and is never changed.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;
use swc_lab::{Run, executor, project, workspace};

/// The template that the stored plan lists, with every way to write a hole.
const TEMPLATE: &str = "${{ text }} ${{ text | json }} ${{ text | env }} ${{}}";

fn stored(name: &str) -> String {
    std::fs::read_to_string(workspace().join("tests/compatibility/plan-format-1").join(name)).unwrap()
}

fn stored_json(name: &str) -> Value {
    serde_json::from_str(&stored(name)).unwrap()
}

/// Collects the fields and variants that a schema names.
fn names_in<'a>(schema: &'a Value, names: &mut BTreeSet<&'a str>) {
    names.extend(schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()));
    names.extend(schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]).filter_map(Value::as_str));
    let members = schema.as_object().into_iter().flat_map(|object| object.values());
    for child in members.chain(schema.as_array().into_iter().flatten()) {
        names_in(child, names);
    }
}

#[test]
fn the_executor_reads_all_that_format_1_allows() {
    let schema = stored_json("schema.json");
    jsonschema::validate(&schema, &stored_json("plan.json")).unwrap();
    let plan = stored("plan.json");
    let mut names = BTreeSet::new();
    names_in(&schema, &mut names);
    assert!(names.len() > 90, "{names:?}");
    names.retain(|name| !plan.contains(&format!("\"{name}\"")));
    assert!(names.is_empty(), "the stored plan does not use {names:?}");

    let project = project!();
    project
        .write("etc/swc/plan.json", &plan)
        .write("etc/swc/secrets/key", "a")
        .write("etc/swc/templates/srv/d", TEMPLATE);
    let run = |program: &mut Command| program.current_dir(project.root()).run().ok();
    run(Command::new("tar").args(["-czf", "bundle.tar.gz", "etc"]));
    let preview = run(Command::new(executor!()).args(["apply", "bundle.tar.gz", "--dry-run", "--root", "."]));
    assert_eq!(preview.matches("run    main: ").count(), 12, "{preview}");
}

#[test]
fn manifests_of_the_first_release_still_give_plans_of_format_1() {
    let schema = jsonschema::validator_for(&stored_json("schema.json")).unwrap();
    let project = super::stored("format-1");
    for (manifest, node) in [("cluster.yaml", "cp-1"), ("cluster.yaml", "worker-2"), ("hosts.yaml", "host-1")] {
        project.swc_gen(&["bundle", manifest, "--node", node, "-o", node]).exits(0);
        let archive = project.path(&format!("{node}/nodes/{node}/bundle.tar.gz"));
        let text = Command::new("tar").arg("-xzOf").arg(archive).arg("etc/swc/plan.json").run().ok();
        let plan: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(plan["format"], 1);
        schema.validate(&plan).unwrap();
    }
}
