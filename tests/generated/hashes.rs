//! Every byte of every output stays as it is, unless a change means otherwise.
//!
//! Golden trees hold no carrier and no plan, so `golden/HASHES` has a line for each example and for each case of a
//! matrix of systems and distributions. To see what changed, run this before and after with `SWC_KEEP=DIR`.

use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use swc_lab::{Project, Run, elf, project, workspace};

pub const SYSTEMS: [&str; 5] = ["debian", "ubuntu", "rhel", "fedora-coreos", "flatcar"];
/// The versions lie on both sides of those at which the output changes.
const RELEASES: [(&str, &str); 7] = [
    ("kubeadm", "1.30.4"),
    ("kubeadm", "1.34.3"),
    ("k3s", "v1.31.2+k3s1"),
    ("k3s", "v1.34.3+k3s1"),
    ("k3s", "v1.36.1+k3s1"),
    ("k0s", "v1.34.3+k0s.0"),
    ("k0s", "v1.36.1+k0s.0"),
];
/// Each column covers the files whose path ends or starts so.
const COLUMNS: [&str; 7] = ["bundle.tar.gz", "user-data", "config.ign", "seed.iso", "index.json", "trees/", "image/"];

struct Case {
    name: String,
    folder: String,
    manifest: String,
    vars: Vec<String>,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for name in super::examples::examples() {
        cases.push(Case { folder: format!("examples/{name}"), name, manifest: "cluster.yaml".into(), vars: vec![] });
    }
    let mut add = |manifest: &str, vars: &[(&str, &str)]| {
        let values: Vec<&str> = vars.iter().map(|(_, value)| *value).collect();
        cases.push(Case {
            name: format!("{manifest},{}", values.join(",")),
            folder: "tests/generated/matrix".into(),
            manifest: format!("{manifest}.yaml"),
            vars: vars.iter().map(|(name, value)| format!("--var={name}={value}")).collect(),
        });
    };
    for os in SYSTEMS {
        add("host", &[("os", os)]);
        for (distribution, version) in RELEASES {
            for manifest in ["listed", "elastic", "joined"] {
                add(manifest, &[("os", os), ("distribution", distribution), ("version", version)]);
            }
        }
    }
    for (prefix, named) in [("socialweb", "true"), ("socialweb", "false"), ("swc", "true"), ("swc", "false")] {
        add("claimed", &[("prefix", prefix), ("named", named)]);
    }
    cases
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let children = super::examples::children(folder).into_iter();
    children.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Replaces the secrets that `swc-gen secrets` made by fixed ones of the same kinds.
fn fix_secrets(project: &Project, stored: &Project) {
    let made = files(&project.path("secrets"));
    for path in &made {
        let name = path.file_name().unwrap().to_str().unwrap();
        let fixed = match name.rsplit_once('.') {
            _ if name.starts_with('.') || name == "admin.kubeconfig" => continue,
            _ if name.starts_with("wireguard-") => "wireguard-cp-1.key",
            Some(("sa", _)) => name,
            Some((_, "crt")) => "ca.crt",
            Some((_, "key")) => "ca.key",
            _ => "worker-token",
        };
        std::fs::write(path, stored.bytes(&format!("secrets/stored/{fixed}"))).unwrap();
    }
    std::fs::write(made[0].with_file_name("built"), "a secret").unwrap();
    // It records the public halves of those that were replaced.
    for lock in files(project.root()).iter().filter(|path| path.extension().is_some_and(|it| it == "lock")) {
        std::fs::remove_file(lock).unwrap();
    }
}

fn build(case: &Case, stored: &Project) -> Project {
    let project = project!();
    let large: Vec<u8> = (0..1000u32).flat_map(|block| Sha256::digest(block.to_le_bytes())).collect();
    project
        .copy_from(&case.folder)
        .write("large", large)
        .write("x86_64", elf::header(elf::X86_64))
        .write("arm", elf::header(elf::AARCH64));
    let run = |command: &str, arguments: &[&str]| {
        project.command().args([command, &case.manifest]).args(&case.vars).args(arguments).run().exits(0);
    };
    run("secrets", &[]);
    fix_secrets(&project, stored);
    // Packing a startup script is slow, and the same for any bundle. Its hash is in `index.json`.
    let script = if case.manifest == "host.yaml" { ",startup-script" } else { "" };
    let emit = format!("--emit=tar,cloud-init,ignition,iso{script}");
    run("bundle", &["-o", "all/out", &emit, "--executor=x86_64", "--executor=arm"]);
    run("golden", &["all/trees"]);
    let index: serde_json::Value = serde_json::from_str(&project.read("all/out/index.json")).unwrap();
    let first = |kind: &str| Some((kind.to_owned(), index[format!("{kind}s")].as_object()?.iter().next()?));
    let (kind, (name, entry)) = first("node").or_else(|| first("pool")).unwrap();
    let executor = if entry["arch"] == "aarch64" { "arm" } else { "x86_64" };
    run("image", &["-o", "all/image", &format!("--{kind}={name}"), "--executor", executor]);
    project
}

fn line(case: &Case, stored: &Project) -> String {
    let project = build(case, stored);
    let all = project.path("all");
    if let Some(keep) = std::env::var_os("SWC_KEEP") {
        std::fs::create_dir_all(&keep).unwrap();
        Command::new("cp").arg("-rT").arg(&all).arg(Path::new(&keep).join(&case.name)).run().ok();
    }
    let mut sums = COLUMNS.map(|_| Sha256::new());
    for path in files(&all) {
        let name = path.strip_prefix(&all).unwrap().to_str().unwrap();
        let folder = COLUMNS.iter().position(|column| name.starts_with(column));
        // `index.json` holds the hash of every other output.
        if let Some(column) = folder.or_else(|| COLUMNS.iter().position(|column| name.ends_with(column))) {
            sums[column].update(format!("{name} {:x}\n", Sha256::digest(std::fs::read(&path).unwrap())));
        }
    }
    let sums = sums.map(|sum| format!("{:x}", sum.finalize())[..12].to_owned());
    format!("{} {}\n", sums.join(" "), case.name)
}

#[test]
fn every_output_has_its_recorded_hash() {
    let stored = project!();
    let archive = workspace().join("tests/compatibility/format-1.tar.gz");
    Command::new("tar").arg("-xzf").arg(archive).current_dir(stored.root()).run().ok();
    let lines: String = cases().iter().map(|case| line(case, &stored)).collect();
    let fresh = format!("# {} case\n{lines}", COLUMNS.join(" "));

    let path = workspace().join("golden/HASHES");
    if super::is_blessing() {
        swc_lab::write_file(&path, &fresh, 0o644);
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default();
    let changed: Vec<&str> = fresh.lines().filter(|line| !committed.contains(line)).collect();
    assert!(committed == fresh, "if these changes are meant, run `cargo xtask generate`:\n{}", changed.join("\n"));
}
