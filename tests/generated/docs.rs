//! Every manifest in the docs compiles, and every link between pages leads somewhere.
//!
//! A YAML block with `apiVersion: swc/v1` is a whole manifest. A block of top-level keys lies over the page's last
//! whole manifest. A block whose first line is `# file: NAME` is written beside them.

use std::path::PathBuf;

use swc_lab::{project, workspace};

const PLAIN_HOST: &str = "apiVersion: swc/v1\nname: demo\nnodes: {host-1: {}}\n";

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([workspace().join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, ""))).collect()
}

#[test]
fn every_manifest_in_the_docs_compiles() {
    let schema: serde_json::Value = serde_json::from_str(&project!().swc_gen(&["schema"]).ok()).unwrap();
    let is_key_of = |owner: &serde_json::Value, text: &str| {
        let first = text.lines().find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
        owner["properties"].get(first.split(':').next().unwrap_or_default()).is_some()
    };
    let mut compiled = 0;
    for (path, page) in pages() {
        let project = project!();
        project.write("base.yaml", PLAIN_HOST);
        project.write("openbao-ca.pem", std::fs::read(workspace().join("examples/socialweb/openbao-ca.pem")).unwrap());
        let named = |text: &str| text.lines().next()?.strip_prefix("# file: ").map(str::to_owned);
        for (_, text) in blocks(&page) {
            if let Some(name) = named(text) {
                project.write(&name, text.split_once('\n').map_or(String::new(), |(_, body)| format!("{body}\n")));
            }
        }
        for (_, text) in blocks(&page).into_iter().filter(|(language, _)| *language == "yaml") {
            let is_whole = text.contains("apiVersion: swc/v1") && !text.contains("kind: Module");
            let manifest = if is_whole {
                project.write("base.yaml", format!("{text}\n"));
                "base.yaml"
            } else if named(text).is_some()
                || text.contains("\njobs:")
                || text.contains("apiVersion:") && !is_key_of(&schema, text)
            {
                continue;
            } else if is_key_of(&schema, text) {
                project.write("part.yaml", format!("{text}\n"));
                project.write("both.yaml", "apiVersion: swc/v1\ninclude: [base.yaml, part.yaml]\n");
                "both.yaml"
            } else {
                assert!(
                    !is_key_of(&schema["definitions"]["Settings"], text),
                    "{}: put under `defaults`:\n{text}",
                    path.display()
                );
                continue;
            };
            let ran = project.swc_gen(&["check", manifest, "--deny-warnings"]);
            assert!(ran.success(), "{}:\n{text}\n\n{}", path.display(), ran.output());
            compiled += 1;
        }
    }
    assert!(compiled >= 10, "only {compiled} manifests were found");
}

#[test]
fn the_readme_shows_a_real_diagnostic() {
    let readme = std::fs::read_to_string(workspace().join("README.md")).unwrap();
    let first = |wanted: &str| blocks(&readme).into_iter().find(|(language, _)| *language == wanted).unwrap().1;
    let project = project!();
    project.write("cluster.yaml", first("yaml").replace("10.42.0.0/16", "10.42.0.0/15"));
    project.swc_gen(&["check", "cluster.yaml"]).exits(1).says(first("text"));
}

#[test]
fn links_between_pages_lead_somewhere() {
    for (path, page) in pages() {
        let prose: String = page.split("\n```").step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.parent().unwrap().join(target).exists(), "{} links to {target}", path.display());
        }
    }
}
