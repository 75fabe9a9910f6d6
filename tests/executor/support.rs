//! Bundles made by hand, and places to apply them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{Lab, Node, Ran, Run, executor, sha256};
use tempfile::TempDir;

pub const BOOTSTRAP: &str = "swc-node-bootstrap.service";

#[derive(Clone)]
pub struct Bundle {
    pub plan: Value,
    pub files: BTreeMap<String, (u32, Vec<u8>)>,
}

impl Bundle {
    pub fn new() -> Self {
        let tasks = json!({"main": {"unit": BOOTSTRAP, "steps": []}});
        Self {
            plan: json!({"format": 1, "cluster": "test", "node": "n1", "files": {}, "tasks": tasks}),
            files: BTreeMap::new(),
        }
    }

    pub fn file(mut self, path: &str, mode: u32, content: impl AsRef<[u8]>) -> Self {
        self.plan["files"][path] = json!({"mode": format!("{mode:04o}"), "sha256": sha256(&content)});
        self.files.insert(path.into(), (mode, content.as_ref().into()));
        self
    }

    /// A build-time secret, and the hole `secrets.NAME` that reads it.
    pub fn secret(mut self, name: &str, value: &str) -> Self {
        let path = format!("/etc/swc/secrets/{name}");
        self.plan["files"][&path] = json!({"mode": "0600"});
        self.files.insert(path.clone(), (0o600, value.into()));
        self.hole(&format!("secrets.{name}"), json!({"source": {"file": path}, "secret": true}))
    }

    pub fn hole(mut self, name: &str, hole: Value) -> Self {
        self.plan["holes"][name] = hole;
        self
    }

    pub fn step(self, name: &str, action: Value) -> Self {
        self.step_in("main", json!({"name": name, "do": action}))
    }

    pub fn step_in(mut self, task: &str, step: Value) -> Self {
        if self.plan["tasks"][task].is_null() {
            self.plan["tasks"][task] = json!({"unit": format!("{task}.service"), "steps": []});
        }
        self.plan["tasks"][task]["steps"].as_array_mut().unwrap().push(step);
        self
    }

    /// A shell script that never repeats, as a manifest's `run` command.
    pub fn run(self, name: &str, script: &str) -> Self {
        self.step_in("main", json!({"name": name, "repeat": "never", "do": shell(script)}))
    }

    pub fn template(self, path: &str, text: &str) -> Self {
        self.file(&format!("/etc/swc/templates{path}"), 0o644, text)
    }

    pub fn render(self, path: &str, text: &str) -> Self {
        self.template(path, text).step(&format!("write {path}"), json!({"render": {"path": path, "mode": "0600"}}))
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        self.step(&format!("link {path}"), json!({"link": {"path": path, "target": target}}))
    }

    pub fn fetch(self, path: &str, url: &str, content: impl AsRef<[u8]>) -> Self {
        self.step(&format!("fetch {path}"), fetch(path, url, content))
    }

    pub fn unit(self, name: &str, text: &str) -> Self {
        self.file(&format!("/etc/systemd/system/{name}"), 0o644, text)
    }

    /// Adds the unit that runs `swc-boot` with `arguments` at each boot, and a drop-in that wants it.
    pub fn booting(self, unit: &str, arguments: &str) -> Self {
        let text = format!(
            "[Unit]\nDefaultDependencies=no\nAfter=basic.target\n[Service]\nType=oneshot\nRemainAfterExit=yes\n\
             ExecStart=/usr/local/bin/swc-boot {arguments}\nStandardError=journal+console\n"
        );
        self.unit(unit, &text).unit(&format!("multi-user.target.d/{unit}.conf"), &format!("[Unit]\nWants={unit}\n"))
    }

    pub fn members(&self) -> Vec<Member> {
        let plan = Member::File("etc/swc/plan.json".into(), 0o644, self.plan.to_string().into());
        let files = self.files.iter().map(|(path, (mode, bytes))| Member::File(path[1..].into(), *mode, bytes.clone()));
        files.chain([plan]).collect()
    }

    pub fn pack(&self) -> Vec<u8> {
        tarball(&self.members())
    }
}

pub fn shell(script: &str) -> Value {
    json!({"exec": {"command": ["sh", "-ec", script]}})
}

pub fn fetch(path: &str, url: &str, content: impl AsRef<[u8]>) -> Value {
    json!({"fetch": {"path": path, "mode": "0755", "pins": [{"url": url, "sha256": sha256(content)}]}})
}

pub fn unpack(path: &str, url: &str, archive: &[u8], strip: u32) -> Value {
    let mut step = fetch(path, url, archive);
    step["fetch"]["unpack"] = json!({"strip": strip});
    step
}

#[derive(Clone)]
pub enum Member {
    File(String, u32, Vec<u8>),
    Link(&'static str, &'static str),
    HardLink(&'static str, &'static str),
}

impl Member {
    pub fn program(name: &str, content: &str) -> Self {
        Self::File(name.into(), 0o755, content.into())
    }
}

/// Names are written as they are, which the `tar` crate would refuse for one that leads outside.
pub fn tarball(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for member in members {
        let (name, kind, mode, bytes, target) = match member {
            Member::File(name, mode, bytes) => (&**name, tar::EntryType::Regular, *mode, &**bytes, ""),
            Member::Link(name, target) => (*name, tar::EntryType::Symlink, 0o777, &[][..], *target),
            Member::HardLink(name, target) => (*name, tar::EntryType::Link, 0o755, &[][..], *target),
        };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    gzip(&builder.into_inner().unwrap())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

/// An empty folder to give to `--root`.
pub struct Scratch(TempDir);

impl Scratch {
    /// In memory where that can be had, since syncing a busy disk takes seconds.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap());
        fs::create_dir(scratch.root()).unwrap();
        scratch
    }

    pub fn root(&self) -> PathBuf {
        self.beside("root")
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(&path[1..])
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        swc_lab::write_file(self.path(path), content, 0o644);
    }

    /// Keeps an archive beside the root, and gives its path.
    pub fn keep(&self, archive: &[u8]) -> String {
        let path = self.beside("bundle.tar.gz");
        fs::write(&path, archive).unwrap();
        path.display().to_string()
    }

    /// `swc-boot`, after `wrapper` if there is one.
    pub fn command(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let words: Vec<&str> = wrapper.iter().copied().chain([executor!().to_str().unwrap()]).collect();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).args(arguments).arg("--root").arg(self.root());
        for name in ["http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"] {
            command.env_remove(name);
        }
        command
    }

    pub fn swc_boot(&self, arguments: &[&str]) -> Ran {
        self.command(&[], arguments).run()
    }

    pub fn apply(&self, bundle: &Bundle, options: &[&str]) -> Ran {
        self.swc_boot(&[&["apply", &self.keep(&bundle.pack())], options].concat())
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.swc_boot(&["status", "--json"]).stdout).unwrap()
    }

    /// Every path with its mode and content.
    pub fn everything(&self) -> BTreeMap<String, String> {
        let mut found = BTreeMap::new();
        walk(&self.root(), "", &mut found);
        found
    }

    /// [`Scratch::everything`], with the executor's records only by name, and without the bundles that it keeps.
    pub fn tree(&self) -> BTreeMap<String, String> {
        let mut tree = self.everything();
        tree.retain(|path, _| {
            !["/var/lib/swc/bundles/", "/var/lib/swc/prefetched"].iter().any(|it| path.starts_with(it))
        });
        tree.iter_mut().filter(|(path, _)| path.starts_with("/var/lib/swc/")).for_each(|(_, look)| look.clear());
        tree
    }
}

fn walk(folder: &Path, name: &str, found: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, about) = (format!("{name}/{}", entry.file_name().display()), entry.metadata().unwrap());
        let content = match fs::read_link(entry.path()) {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) if about.is_dir() => "folder".into(),
            Err(_) => String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned(),
        };
        found.insert(path.clone(), format!("{:04o} {content}", about.mode() & 0o7777));
        if about.is_dir() {
            walk(&entry.path(), &path, found);
        }
    }
}

/// A Debian root with the executor in it, not yet booted.
pub fn debian(lab: &Lab) -> Node {
    let node = lab.node("n1");
    node.install_executor(executor!());
    node
}

/// Puts `bundle` in the node, and gives the command that applies it by hand.
pub fn hand_over(node: &Node, bundle: &Bundle) -> &'static str {
    node.write("/root/bundle.tar.gz", bundle.pack(), 0o600);
    "swc-boot apply /root/bundle.tar.gz"
}

/// Applies `bundle` by hand, inside a node's root and without systemd.
pub fn apply_inside(node: &Node, bundle: &Bundle, options: &str) -> Ran {
    node.offline(&format!("{} {options}", hand_over(node, bundle)))
}
