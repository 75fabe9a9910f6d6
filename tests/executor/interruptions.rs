//! A kill, a full disk or a failing one, at every system call that changes a file.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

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
        .file(if version == "one" { "/etc/stock-a" } else { "/etc/stock-b" }, 0o644, version)
        .secret("key", version)
        .step("folder", json!({"directory": {"path": "/srv/private", "mode": "0750"}}))
        .link("/srv/link", version)
        .fetch("/opt/program", &publish("program", version.as_bytes()), version)
        .step("unpack", unpack("/opt/kit", &publish("kit", &archive), &archive, 1))
        .render("/srv/private/key", "key=${{ secrets.key }}")
        .step("edit", json!({"edit-lines": {"path": "/etc/environment", "edits": edits}}))
        .step("units", json!({"units": {"enable": [format!("{version}.service")], "mask": ["noisy.service"]}}))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Job {
    First,
    Update,
    Rollback,
}

/// A way to bring a node to the version "two".
struct Scenario {
    _source: Scratch,
    job: Job,
    /// The node before it.
    start: Scratch,
    archive: Vec<u8>,
}

impl Scenario {
    fn all() -> [Self; 3] {
        [Job::First, Job::Update, Job::Rollback].map(|job| {
            let source = Scratch::new();
            let [one, two] = ["one", "two"].map(|version| bundle(&source, version));
            let start = Scratch::new();
            start.write("/etc/stock-a", "the image's");
            start.write("/etc/stock-b", "the image's");
            if job == Job::Rollback {
                start.apply(&two, &[]).ok();
            }
            if job != Job::First {
                start.apply(&one, &["--update"]).ok();
            }
            Self { _source: source, job, start, archive: two.pack() }
        })
    }

    fn arguments<'a>(&self, archive: &'a str) -> Vec<&'a str> {
        if self.job == Job::Rollback { vec!["rollback"] } else { vec!["apply", archive, "--update"] }
    }

    /// Does the job under strace, and gives the trace.
    fn traced(&self, options: &[&str]) -> (Scratch, swc_lab::Ran, String) {
        let scratch = Scratch::new();
        Command::new("cp").arg("-aT").arg(self.start.root()).arg(scratch.root()).run().ok();
        let (log, path) = (scratch.beside("trace"), scratch.keep(&self.archive));
        let strace = [&["strace", "-qq", "-y", "-o", log.to_str().unwrap()], options].concat();
        let ran = scratch.command(&strace, &[self.arguments(&path), vec!["--patience", "0"]].concat()).run();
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
            // A boot, which gives no argument, ends in the old tree or the new one.
            let booted = scratch.swc_boot(&["apply"]);
            if self.job != Job::First {
                booted.ok();
            }
            if visible(&scratch) != visible(&undisturbed) {
                if self.job != Job::First {
                    assert_eq!(visible(&scratch), visible(&self.start), "neither tree after {fault} at {line}");
                    assert_eq!(scratch.swc_boot(&["verify"]).ok(), "", "after {fault} at {line}");
                }
                scratch.swc_boot(&self.arguments(&scratch.keep(&self.archive))).ok();
            }
            assert_eq!(scratch.tree(), expected, "after {fault} at {line}");
            assert_eq!(scratch.swc_boot(&["verify"]).ok(), "", "after {fault} at {line}");
            if self.job == Job::Update {
                scratch.swc_boot(&["rollback"]).ok();
                assert_eq!(visible(&scratch), visible(&self.start), "no way back after {fault} at {line}");
            }
            injected += 1;
        }
        assert_eq!(expected["/etc/stock-a"], "0644 the image's");
        assert!(
            !expected.keys().any(|path| path.contains("swc-tmp") || path.contains("-one") || path.contains("/one")),
            "{expected:?}"
        );
        injected
    }
}

/// The tree without the executor's records.
fn visible(scratch: &Scratch) -> BTreeMap<String, String> {
    scratch.everything().into_iter().filter(|(path, _)| !path.starts_with("/var/lib/swc")).collect()
}

fn every_scenario_survives(fault: &str, is_chosen: impl Fn(&str) -> bool) {
    let Some(_) = need::program("strace", "strace") else { return };
    for scenario in Scenario::all() {
        let count = scenario.survives(fault, &is_chosen);
        println!("{fault}, {:?}: {count} calls", scenario.job);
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
    for scenario in Scenario::all() {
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

/// Enough files for threads to sync some of them ahead.
fn many_files() -> Vec<u8> {
    (0..300).fold(Bundle::new(), |bundle, number| bundle.file(&format!("/srv/{number}"), 0o644, "text")).pack()
}

#[test]
fn a_sync_ahead_does_not_replace_the_one_before_the_renames() {
    let Some(_) = need::program("strace", "strace") else { return };
    let scratch = Scratch::new();
    let log = scratch.beside("trace");
    let strace = ["strace", "-f", "-qq", "-o", log.to_str().unwrap(), "-e", "trace=execve,write,syncfs,/^rename"];
    scratch.command(&strace, &["apply", &scratch.keep(&many_files())]).run().ok();
    let trace = fs::read_to_string(&log).unwrap();
    let calls = trace.lines().filter_map(|line| line.split_once('(')?.0.split_once(' '));
    let calls: Vec<_> = calls.take_while(|(_, call)| !call.contains("rename")).collect();
    let (own, others): (Vec<_>, Vec<_>) = calls.iter().copied().partition(|(thread, _)| *thread == calls[0].0);
    assert!(others.iter().any(|(_, call)| call.trim() == "syncfs"), "{trace}");
    assert_eq!(own[own.len() - 1].1.trim(), "syncfs", "{trace}");
}

#[test]
fn a_failed_sync_ahead_gives_no_file_its_name() {
    let Some(_) = need::program("strace", "strace") else { return };
    let scratch = Scratch::new();
    let archive = scratch.keep(&many_files());
    // strace counts for each thread, so every sync ahead fails, and of the others only the first.
    let strace = ["strace", "-f", "-qq", "-o", "/dev/null", "-e", "inject=syncfs:error=EIO:when=1"];
    let ran = scratch.command(&strace, &["apply", &archive, "--patience", "3"]).run();
    assert!(ran.code == Some(1) && ran.stderr.contains("cannot sync"), "{ran}");
    assert_eq!(visible(&scratch).keys().find(|path| path.starts_with("/srv/")), None);
    scratch.swc_boot(&["apply", &archive]).ok();
    assert_eq!(scratch.swc_boot(&["verify"]).ok(), "");
}
