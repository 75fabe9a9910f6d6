//! Every script of every variant passes `sh -n` and ShellCheck: files, and what plans, units and cloud-init run inline.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use swc_lab::{HEAD, Project, Run, need, project, workspace};

use crate::{AWKWARD, compile, unpack, yaml};

const RELEASES: [(&str, &str); 4] =
    [("kubeadm", "1.30.4"), ("kubeadm", "1.34.3"), ("k3s", "v1.34.3+k3s1"), ("k0s", "v1.34.3+k0s.0")];

/// Each distinct script, with the first place where it was found.
#[derive(Default)]
struct Scripts(BTreeMap<String, String>);

static SCRIPTS: LazyLock<Scripts> = LazyLock::new(|| {
    let mut scripts = Scripts::default();
    for example in children(&workspace().join("examples")) {
        if example.join("cluster.yaml").exists() {
            let folder = format!("examples/{}", name(&example));
            scripts.add_project(&folder, project!().copy_from(&folder), "cluster.yaml", &[]);
        }
    }
    for os in ["debian", "rhel", "flatcar"] {
        scripts.add_matrix("host", &[("os", os)]);
        for (distribution, version) in RELEASES {
            for manifest in ["listed", "elastic", "joined"] {
                scripts.add_matrix(manifest, &[("os", os), ("distribution", distribution), ("version", version)]);
            }
        }
    }
    scripts.add_matrix("claimed", &[("prefix", "socialweb"), ("named", "true")]);
    for (case, manifest) in variants() {
        scripts.add_project(&case, project!().write("cluster.yaml", manifest), "cluster.yaml", &[]);
    }
    let updates = "{a: {updates: immediate}, b: {os: rhel, updates: {start: '03:00'}}}";
    scripts.add_project("updates", &project!(format!("{HEAD}nodes: {updates}\n")), "cluster.yaml", &[]);
    for os in ["rhel", "fedora-coreos", "flatcar"] {
        let project = project!();
        project.copy_from("examples/on-premises").replace("cluster.yaml", "os: debian", &format!("os: {os}"));
        scripts.add_project(&format!("on premises with {os}"), &project, "cluster.yaml", &[]);
    }
    let on_gcp = project!(format!("{HEAD}nodes: {{a: {{platform: gcp}}}}\n"));
    on_gcp.bundle(&[]);
    scripts.add("startup-script", &on_gcp.read("out/nodes/a/startup-script"));
    // A build from source has no release, so only a golden tree shows this script.
    let released = project!(format!("{HEAD}delivery: {{executor: release}}\nnodes: {{a: {{}}}}\n"));
    released.golden(&[]).ok();
    scripts.add("executor: release", &released.read("golden/nodes/a/etc/swc/executor.sh"));
    scripts
});

/// What neither the examples nor the matrix have.
fn variants() -> Vec<(String, String)> {
    let manifest = |(distribution, version): (&str, &str), kubernetes: &str, defaults: &str, rest: &str| {
        let programs = ["kubeadm", "kubelet", "kubectl", "k3s", "k0s"].map(|name| yaml(&format!("/opt/$a;b/{name}")));
        format!(
            "apiVersion: swc/v1
name: shop
kubernetes: {{distribution: {distribution}, version: {version}, install: image, endpoint: api.example.org, {kubernetes}}}
network: {{mesh: routes}}
defaults: {{arch: x86_64, provided: {{programs: [{}]}}, {defaults}}}
nodes:
  a: {{role: control-plane, addresses: [192.0.2.10], init: true}}
  b: {{role: control-plane, addresses: [192.0.2.11]}}
  c: {{role: control-plane, addresses: [192.0.2.12]}}
  w: {{addresses: [192.0.2.13]}}
{rest}",
            programs.join(", ")
        )
    };
    let [_, kubeadm, k3s, k0s] = RELEASES;
    let path = yaml(AWKWARD);
    let cluster = |settings: &str| format!("kubeadm: {{ClusterConfiguration: {{{settings}}}}}");
    let moved = cluster(&format!("certificatesDir: {path}, etcd: {{local: {{dataDir: {path}}}}}"));
    let external = cluster("etcd: {external: {endpoints: ['https://etcd.example.org:2379']}}");
    let download = "delivery: {executor: download, baseUrl: \"https://files.example.org/bob's/$a&b\"}";
    let named =
        format!("{{url: 'https://example.org', keyUrl: 'https://example.org/a', keyFingerprint: {}}}", "5c".repeat(20));
    let floating = "virtualIp: {address: 192.0.2.5}";
    let archive = format!("imageArchives: {{a: {{url: 'https://example.org/a.tgz', sha256: {}}}}}", "5c".repeat(32));
    let foreign = format!(
        "join: {{token: '${{{{ secrets.a }}}}', certificateKey: '${{{{ secrets.a }}}}', caHash: 'sha256:{}'}}",
        "5c".repeat(32)
    );
    [
        ("kubeadm's folders moved", manifest(kubeadm, "", &moved, download)),
        ("external etcd", manifest(kubeadm, "", &external, "delivery: {executor: embed}")),
        ("a preview", manifest(("kubeadm", "1.35.0-rc.1"), "", "", "").replace("mesh: routes", "cni: external")),
        ("a key by its fingerprint", manifest(k3s, "", &format!("os: rhel, repositories: {{tools: {named}}}"), "")),
        ("kube-vip before 1.29", manifest(("kubeadm", "1.28.4"), floating, "os: flatcar", "")),
        ("archives", manifest(kubeadm, floating, &archive, "")),
        ("founded", manifest(kubeadm, "founded: true", "", "")),
        ("made elsewhere", manifest(kubeadm, &foreign, "", "secrets: {a: {file: /run/a}}").replace(", init: true", "")),
        ("k3s's folder moved", manifest(k3s, "", &format!("k3s: {{data-dir: {path}}}"), "")),
        ("k0s's folder moved", manifest(k0s, "", &format!("k0s: {{data-dir: {path}}}"), "")),
    ]
    .map(|(case, manifest)| (case.to_owned(), manifest))
    .into()
}

impl Scripts {
    fn add(&mut self, place: &str, script: &str) {
        self.0.entry(script.to_owned()).or_insert_with(|| place.to_owned());
    }

    fn add_matrix(&mut self, manifest: &str, vars: &[(&str, &str)]) {
        let vars: Vec<String> = vars.iter().map(|(name, value)| format!("--var={name}={value}")).collect();
        let vars: Vec<&str> = vars.iter().map(String::as_str).collect();
        // Too large for `aws`, so that a stub is written.
        let large: String = (0..1000).map(|block: u32| swc_lab::sha256(block.to_le_bytes())).collect();
        let project = project!();
        project.copy_from("tests/generated/matrix").write("large", large).write("secrets/matrix/built", "a secret");
        self.add_project(&format!("{manifest} {}", vars.join(" ")), &project, &format!("{manifest}.yaml"), &vars);
    }

    fn add_project(&mut self, case: &str, project: &Project, manifest: &str, arguments: &[&str]) {
        compile(project, manifest, arguments);
        for kind in ["nodes", "pools"] {
            for folder in children(&project.path(&format!("out/{kind}"))) {
                let member = format!("{kind}/{}", name(&folder));
                for file in files(&unpack(project, &member)).into_iter().chain(children(&folder)) {
                    self.add_file(&format!("{case}, {member}: {}", name(&file)), &file);
                }
            }
        }
    }

    fn add_file(&mut self, place: &str, file: &Path) {
        let Ok(text) = fs::read_to_string(file) else { return };
        let name = name(file);
        if name.ends_with(".sh") || text.starts_with("#!/bin/sh") {
            self.add(place, &text);
        } else if name == "plan.json" {
            self.add_commands(place, &serde_json::from_str(&text).unwrap());
        } else if text.starts_with("#cloud-config") {
            let config: Value = serde_yaml::from_str(&text).unwrap();
            self.add_commands(place, &config);
            for key in ["bootcmd", "runcmd"] {
                // cloud-init hands a command that is one string to the shell.
                for script in config[key].as_array().into_iter().flatten().filter_map(Value::as_str) {
                    self.add(place, script);
                }
            }
        } else {
            for line in text.lines().filter(|line| line.starts_with("Exec")) {
                let (_, command) = line.split_once('=').unwrap();
                self.add_commands(place, &unit_words(command.trim_start_matches(['-', '+'])).into());
            }
        }
    }

    /// Finds each list of words in which `sh -c SCRIPT` stands.
    fn add_commands(&mut self, place: &str, value: &Value) {
        match value {
            Value::Object(map) => map.values().for_each(|value| self.add_commands(place, value)),
            Value::Array(items) => {
                let words: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
                for window in words.windows(3) {
                    if ["sh", "/bin/sh"].contains(&window[0]) && window[1].starts_with('-') && window[1].ends_with('c')
                    {
                        self.add(&format!("{place}, inline"), window[2]);
                    }
                }
                items.iter().for_each(|item| self.add_commands(place, item));
            }
            _ => {}
        }
    }
}

/// The words of a unit's command line, as systemd passes them on.
fn unit_words(line: &str) -> Vec<String> {
    let line = line.replace("$$", "$").replace("%%", "%");
    let mut words = vec![String::new()];
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        let word = words.last_mut().unwrap();
        match (quote, character) {
            (_, '\\') => word.extend(characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, ' ') => words.push(String::new()),
            _ => word.push(character),
        }
    }
    words
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn children(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    children(folder).into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Runs `program` on each script, and fails with all that it says against any.
fn assert_all_pass(program: &Path, arguments: &[&str]) {
    let project = project!();
    let mut complaints = String::new();
    for (script, place) in &SCRIPTS.0 {
        let ran = Command::new(program).args(arguments).arg(project.write("script", script).path("script")).run();
        if !ran.success() {
            complaints.push_str(&format!("{place}\n{}\n", ran.output()));
        }
    }
    assert!(complaints.is_empty(), "{complaints}");
}

#[test]
fn every_kind_of_script_is_found() {
    for template in files(&workspace().join("templates")).iter().filter(|path| name(path).ends_with(".sh.j2")) {
        let source = fs::read_to_string(template).unwrap();
        // Each line that is the same for all nodes shows that its branch was taken by some variant.
        for line in source.lines().filter(|line| !["{{", "{%", "{#"].iter().any(|tag| line.contains(tag))) {
            assert!(SCRIPTS.0.keys().any(|script| script.contains(line)), "no variant of {template:?} has: {line}");
        }
    }
    for place in ["plan.json, inline", ".service, inline", "user-data"] {
        assert!(SCRIPTS.0.values().any(|found| found.contains(place)), "no script was found in {place}");
    }
}

#[test]
fn sh_reads_every_script() {
    assert_all_pass(Path::new("sh"), &["-n"]);
}

#[test]
fn shellcheck_finds_nothing() {
    let Some(shellcheck) = need::program("shellcheck", "shellcheck") else { return };
    // Both are about values and not code: a `$` between single quotes, and a loop over a list that has one item.
    assert_all_pass(&shellcheck, &["--norc", "--shell=sh", "--exclude=SC2016,SC2043"]);
}
