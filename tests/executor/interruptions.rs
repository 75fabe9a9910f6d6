//! A kill, a full disk or a failing one, at every system call that changes a file.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;
use swc_lab::{Run, need};

use crate::support::{Bundle, Member, Scratch, tarball, unpack};

/// With a `?`, strace passes over a name that this architecture lacks.
const CHANGING_CALLS: &str = "?open,?openat,?creat,write,?pwrite64,?writev,?copy_file_range,?ftruncate,?mkdir,?mkdirat,\
    ?rename,?renameat,?renameat2,?link,?linkat,?symlink,?symlinkat,?unlink,?unlinkat,?rmdir,?chmod,?fchmod,?fchmodat,\
    ?chown,?fchown,?lchown,?fchownat,fsync,fdatasync,syncfs";
const WRITING_CALLS: [&str; 7] = ["write", "fsync", "syncfs", "mkdir", "rename", "symlink", "link"];

/// Uses every step that needs no running system. Versions differ in what they hold and what they drop.
fn bundle(source: &Scratch, version: &str) -> Bundle {
    let members = [
        Member::program("top/bin/tool", version),
        Member::program(&format!("top/only-{version}"), ""),
        Member::Link("top/bin/alias", "tool"),
        Member::HardLink("top/twin", "top/bin/tool"),
    ];
    let archive = tarball(&members);
    let publish = |name: &str, bytes: &[u8]| {
        let path = source.beside(&format!("{name}-{version}"));
        fs::write(&path, bytes).unwrap();
        format!("file://{}", path.display())
    };
    let edits = json!([{"set": {"prefix": "V=", "line": format!("V={version}")}}]);
    Bundle::new()
        .file("/etc/plain", 0o640, version)
        .file(&format!("/etc/only-{version}"), 0o644, "")
        .unit(&format!("{version}.service"), "[Install]\nWantedBy=multi-user.target\n")
        .secret("key", version)
        .step("folder", json!({"directory": {"path": "/srv/private", "mode": "0750"}}))
        .link("/srv/link", version)
        .fetch("/opt/program", &publish("program", version.as_bytes()), version)
        .step("unpack", unpack("/opt/kit", &publish("kit", &archive), &archive, 1))
        .render("/srv/private/key", "key=${{ secrets.key }}")
        .step("edit", json!({"edit-lines": {"path": "/etc/environment", "edits": edits}}))
        .step("units", json!({"units": {"enable": [format!("{version}.service")], "mask": ["noisy.service"]}}))
}

/// A first bundle, or an update to a second.
struct Scenario {
    _source: Scratch,
    before: Option<Bundle>,
    archive: Vec<u8>,
}

impl Scenario {
    fn both() -> [Self; 2] {
        [false, true].map(|is_update| {
            let source = Scratch::new();
            Self {
                before: is_update.then(|| bundle(&source, "one")),
                archive: bundle(&source, "two").pack(),
                _source: source,
            }
        })
    }

    /// Applies the bundle under strace, and gives the trace.
    fn traced(&self, options: &[&str]) -> (Scratch, swc_lab::Ran, String) {
        let scratch = Scratch::new();
        self.before.iter().for_each(|before| drop(scratch.apply(before, &[]).ok()));
        let (log, path) = (scratch.beside("trace"), scratch.keep(&self.archive));
        let strace = [&["strace", "-qq", "-y", "-o", log.to_str().unwrap()], options].concat();
        let ran = scratch.command(&strace, &["apply", &path, "--update", "--patience", "0"]).run();
        let trace = fs::read_to_string(log).unwrap();
        (scratch, ran, trace)
    }

    /// Injects `fault` at each chosen call in turn, and gives how many there were.
    fn survives(&self, fault: &str, is_chosen: impl Fn(&str) -> bool) -> usize {
        let (undisturbed, ran, trace) = self.traced(&["-e", &format!("trace={CHANGING_CALLS}")]);
        ran.ok();
        let expected = undisturbed.tree();
        let mut counts = BTreeMap::<&str, u32>::new();
        let mut injected = 0;
        for line in trace.lines() {
            let call = line.split('(').next().unwrap();
            let number = *counts.entry(call).and_modify(|count| *count += 1).or_insert(1);
            if !is_chosen(call) || call.starts_with("open") && !line.contains("O_CREAT") {
                continue;
            }
            let options = ["-e", &format!("trace={call}"), "-e", &format!("inject={call}:{fault}:when={number}")];
            let (scratch, ran, trace) = self.traced(&options);
            assert!(trace.contains("INJECTED") || trace.contains("killed by SIGKILL"), "nothing happened at {line}");
            assert!(matches!(ran.code, None | Some(0 | 1)), "{line}\n{ran}");
            for (path, look) in scratch.everything().iter().filter(|(_, look)| look.contains("key=two")) {
                assert!(look.starts_with("0600"), "{path} is {look} after {line}");
            }
            // Once the node has kept the archive, a boot with no argument must be enough.
            let path = scratch.keep(&self.archive);
            let is_kept = scratch.path("/var/lib/swc/incoming.tar.gz").exists();
            let again = if is_kept { vec!["apply"] } else { vec!["apply", &path, "--update"] };
            scratch.swc_boot(&again).ok();
            assert_eq!(scratch.tree(), expected, "after {fault} at {line}");
            assert_eq!(scratch.swc_boot(&["verify"]).ok(), "", "after {fault} at {line}");
            injected += 1;
        }
        assert!(
            !expected.keys().any(|path| path.contains("swc-tmp") || path.contains("-one") || path.contains("/one")),
            "{expected:?}"
        );
        injected
    }
}

fn every_scenario_survives(fault: &str, is_chosen: impl Fn(&str) -> bool) {
    let Some(_) = need::program("strace", "strace") else { return };
    for scenario in Scenario::both() {
        let count = scenario.survives(fault, &is_chosen);
        println!("{fault}: {count} calls");
        assert!(count > 40, "the trace shows only {count} calls");
    }
}

fn is_writing(call: &str) -> bool {
    WRITING_CALLS.iter().any(|name| call.starts_with(name))
}

#[test]
fn a_kill_at_any_call_is_made_good_by_the_next_run() {
    every_scenario_survives("signal=KILL", |_| true);
}

#[test]
fn a_full_disk_at_any_write_is_made_good_by_the_next_run() {
    every_scenario_survives("error=ENOSPC", is_writing);
}

#[test]
fn a_failing_disk_at_any_write_is_made_good_by_the_next_run() {
    every_scenario_survives("error=EIO", is_writing);
}

#[test]
fn data_is_synced_before_each_rename_and_the_renames_before_each_record() {
    let Some(_) = need::program("strace", "strace") else { return };
    for scenario in Scenario::both() {
        let (_, ran, trace) = scenario.traced(&["-e", "trace=write,fsync,syncfs,/^rename"]);
        ran.ok();
        let (mut unsynced_data, mut unsynced_rename, mut last) = (Vec::new(), None, "");
        for line in trace.lines() {
            let described = line.split(['<', '>']).nth(1).unwrap_or_default();
            let quoted: Vec<&str> = line.split('"').skip(1).step_by(2).collect();
            match line.split('(').next().unwrap() {
                "write" => unsynced_data.push(described),
                "fsync" => unsynced_data.retain(|path| *path != described),
                "syncfs" => (unsynced_data, unsynced_rename) = (Vec::new(), None),
                _ => {
                    assert!(!unsynced_data.contains(&quoted[0]), "its data is not synced: {line}");
                    last = quoted[1];
                    if ["/journal/", "/received", "/done"].iter().any(|record| last.contains(record)) {
                        assert_eq!(unsynced_rename, None, "not synced before {line}");
                    } else if !last.contains("/var/lib/swc/") {
                        unsynced_rename = Some(last);
                    }
                }
            }
        }
        assert!(last.ends_with("/var/lib/swc/done"), "{last}");
        assert!(trace.lines().rfind(|line| !line.starts_with("write")).unwrap().starts_with("fsync"), "{trace}");
    }
}
