//! Every example compiles as written, matches its golden tree, and fits the schemas.

use std::io::Read;
use std::path::{Path, PathBuf};

use jsonschema::Validator;
use serde_json::{Value, json};
use swc_lab::{project, workspace};

pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn examples() -> Vec<String> {
    let folders = children(&workspace().join("examples")).into_iter().filter(|path| path.join("cluster.yaml").exists());
    let names: Vec<_> = folders.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect();
    assert!(names.len() >= 7, "{names:?}");
    names
}

fn schema(subject: &str) -> Validator {
    jsonschema::validator_for(&serde_json::from_str(&project!().swc_gen(&["schema", subject]).ok()).unwrap()).unwrap()
}

fn assert_fits(schema: &Validator, value: &Value, name: &Path) {
    let faults: Vec<_> = schema.iter_errors(value).map(|error| format!("{}: {error}", error.instance_path)).collect();
    assert!(faults.is_empty(), "{}: {faults:#?}", name.display());
}

#[test]
fn golden_trees_are_fresh() {
    for name in examples() {
        let manifest = workspace().join(format!("examples/{name}/cluster.yaml"));
        let golden = workspace().join(format!("golden/{name}"));
        let mut arguments = vec!["golden", manifest.to_str().unwrap(), golden.to_str().unwrap()];
        arguments.extend((!super::is_blessing()).then_some("--check"));
        project!().swc_gen(&arguments).exits(0);
    }
}

#[test]
fn the_example_for_premises_serves_each_distribution_and_system() {
    for (name, version) in [("k3s", "v1.34.3+k3s1"), ("k0s", "v1.34.3+k0s.0"), ("kubeadm", "1.34.3")] {
        for os in super::hashes::SYSTEMS {
            let project = project!();
            project.copy_from("examples/on-premises").replace("cluster.yaml", "os: debian", &format!("os: {os}"));
            project.replace("cluster.yaml", "kubeadm\n  version: 1.34.3", &format!("{name}\n  version: {version}"));
            let checked = project.check(&["--deny-warnings"]);
            // Enforcing SELinux asks for k3s's policy, which is no matter of this example.
            assert!(
                checked.success() || swc_lab::codes(&project.diagnostics()) == ["selinux-policy-missing"],
                "{checked}"
            );
            // Debian has keepalived, and Flatcar stands for the systems without packages.
            if os == "flatcar" || os == "debian" && name != "kubeadm" {
                let golden = workspace().join(format!("golden/on-premises-variants/{name}-{os}"));
                let mut arguments = vec!["golden", "cluster.yaml", golden.to_str().unwrap(), "--per-pool"];
                arguments.extend((!super::is_blessing()).then_some("--check"));
                project.swc_gen(&arguments).exits(0);
            }
        }
    }
}

#[test]
fn examples_bundle_and_their_plans_fit_the_schema() {
    let schema = schema("plan");
    for name in examples() {
        let project = project!();
        project.copy_from(&format!("examples/{name}"));
        project.swc_gen(&["check", "cluster.yaml", "--deny-warnings"]).exits(0);
        project.swc_gen(&["secrets", "cluster.yaml"]).exits(0);
        project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).exits(0);
        let members = [children(&project.path("out/nodes")), children(&project.path("out/pools"))].concat();
        assert!(!members.is_empty(), "{name}");
        for member in members {
            assert_fits(&schema, &plan_of(&member.join("bundle.tar.gz")), &member);
        }
    }
}

fn plan_of(bundle: &Path) -> Value {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(bundle).unwrap()));
    let mut members = archive.entries().unwrap().map(Result::unwrap);
    let mut text = String::new();
    members
        .find(|member| member.path().unwrap().ends_with("etc/swc/plan.json"))
        .unwrap()
        .read_to_string(&mut text)
        .unwrap();
    serde_json::from_str(&text).unwrap()
}

#[test]
fn examples_fit_the_schemas_when_another_reader_reads_them() {
    let (manifest, module) = (schema("manifest"), schema("module"));
    let files = examples().into_iter().flat_map(|name| children(&workspace().join("examples").join(name)));
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")) {
        let value: Value = serde_yaml::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert_fits(if value["kind"] == "Module" { &module } else { &manifest }, &value, &path);
    }
}

#[test]
fn the_schema_and_the_reader_agree() {
    let schema = schema("manifest");
    let cases = [
        (true, json!({"os": "flatcar", "kernelModules": "overlay", "files": {"/etc/a": {"content": 1, "mode": 644}}})),
        (true, json!({"os": "${{ 'debian' }}", "files": null, "kernelModules": {"overlay": true}})),
        (true, json!({"services": {"a": {"command": "/usr/bin/true", "after": "network.target"}}})),
        (false, json!({"fiels": {}})),
        (false, json!({"os": "gentoo"})),
        (false, json!({"files": {"/etc/a": {"content": "x", "mod": "0644"}}})),
        (false, json!({"files": ["/etc/a"]})),
        (false, json!({"swap": "never"})),
        (false, json!({"run": {"a": {"command": [{"a": "b"}]}}})),
    ];
    for (is_valid, node) in cases {
        let manifest = json!({"apiVersion": "swc/v1", "name": "demo", "nodes": {"a": node}});
        assert_eq!(schema.is_valid(&manifest), is_valid, "the schema on {node}");
        let project = project!();
        project
            .write("cluster.json", manifest.to_string())
            .swc_gen(&["check", "cluster.json"])
            .exits(i32::from(!is_valid));
    }
}
