//! Accepting and refusing bundles.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{Ran, Run, executor, need};

use crate::support::{Bundle, Member, Scratch, gzip, tarball};

fn sound() -> Bundle {
    let edits = json!([{"set": {"prefix": "A=", "line": "A=1"}}, {"comment-out": {"field": 2, "equals": "swap"}}]);
    Bundle::new()
        .file("/etc/a", 0o644, "a")
        .file("/usr/local/bin/b", 0o4755, "b")
        .unit("c.service", "[Install]\nWantedBy=multi-user.target\n")
        .secret("key", "hunter2")
        .link("/etc/link", "a")
        .render("/etc/key", "${{ secrets.key | json }}")
        .step("edit", json!({"edit-lines": {"path": "/etc/lines", "edits": edits}}))
        .step("units", json!({"units": {"enable": ["c.service"]}}))
}

#[test]
fn a_bad_bundle_is_refused_with_nothing_written() {
    let packed = sound().pack();
    let with = |member: Member| tarball(&[sound().members(), vec![member]].concat());
    let changed = |change: &dyn Fn(&mut Bundle)| {
        let mut bundle = sound();
        change(&mut bundle);
        bundle.pack()
    };
    let zeros = gzip(&[0; 1 << 20]);
    let circular = json!({"source": {"text": "${{ x }}"}});
    for (archive, cause) in [
        (packed[..packed.len() / 2].to_vec(), "cut short"),
        (packed[..packed.len() - 1].to_vec(), "cut short"),
        (Vec::new(), "cut short"),
        (changed(&|bundle| bundle.files.get_mut("/etc/a").unwrap().1.push(b'!')), "was altered: /etc/a"),
        (changed(&|bundle| drop(bundle.files.remove("/etc/a"))), "lacks /etc/a"),
        (changed(&|bundle| bundle.plan = json!({"format": 2, "novelty": true})), "has format 2"),
        ([packed.clone(), zeros.repeat(129)].concat(), "too large: the limit is 128 MiB unpacked"),
        (vec![0; (64 << 20) + 1], "too large: the limit is 64 MiB"),
        (with(Member::program("etc/stray", "")), "does not list"),
        (with(Member::program("etc/a", "a")), "comes twice"),
        (with(Member::program("../escaped", "")), "leads outside the root"),
        (with(Member::Link("etc/out", "..")), "is a link"),
        (sound().link("/etc/up", "../..").pack(), "leads outside the root"),
        (sound().file("/etc/a/b", 0o644, "").pack(), "there can be no file /etc/a/b"),
        (sound().file("/var/lib/swc/done", 0o644, "").pack(), "there can be no file"),
        (sound().render("/etc/x", "${{ unknown }}").pack(), "unknown is not defined"),
        (sound().hole("x", circular).pack(), "made from itself"),
        (sound().run("leak", "echo ${{ secrets.key }}").pack(), "a secret on a command line"),
    ] {
        let scratch = Scratch::new();
        scratch.swc_boot(&["apply", &scratch.keep(&archive)]).exits(3).says(cause);
        assert!(scratch.everything().is_empty(), "{cause}");
    }
}

#[test]
fn a_bundle_that_cannot_be_written_whole_is_not_written_at_all() {
    for (obstacle, cause) in [("/usr/local", "/usr/local is a file"), ("/etc/a/x", "it is a folder")] {
        let scratch = Scratch::new();
        scratch.write(obstacle, "");
        let before = scratch.everything();
        scratch.apply(&sound(), &[]).exits(3).says(cause);
        assert_eq!(scratch.everything(), before);
    }
}

#[test]
fn the_roots_own_links_are_followed_inside_it() {
    let scratch = Scratch::new();
    let outside = scratch.beside("outside");
    fs::create_dir(&outside).unwrap();
    fs::create_dir(scratch.path("/usr")).unwrap();
    symlink("../../../var/usrlocal", scratch.path("/usr/local")).unwrap();
    symlink(&outside, scratch.path("/etc")).unwrap();
    scratch.apply(&sound(), &[]).ok();
    assert_eq!(scratch.read("/var/usrlocal/bin/b"), "b");
    assert_eq!(scratch.read(&format!("{}/a", outside.display())), "a");
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
}

#[test]
fn tar_any_umask_and_an_unprivileged_user_all_end_in_the_same_tree() {
    let [direct, untarred, unprivileged] = [(); 3].map(|()| Scratch::new());
    let strict = ["sh", "-c", "umask 077; exec \"$@\"", "sh"];
    direct.command(&strict, &["apply", &direct.keep(&sound().pack())]).run().ok();
    let expected = direct.tree();
    assert_eq!([&*expected["/usr/local"], &expected["/usr/local/bin/b"]], ["0755 folder", "4755 b"]);
    assert_eq!(expected["/etc/swc/secrets"], "0700 folder");

    let untar = "umask 022; tar --no-same-permissions -xf \"$0\"";
    Command::new("sh").args(["-c", untar, &untarred.keep(&sound().pack())]).current_dir(untarred.root()).run().ok();
    untarred.swc_boot(&["apply"]).ok();
    assert_eq!(untarred.tree(), expected);

    let Some(()) = need::root() else { return };
    let (program, archive) = (unprivileged.beside("swc-boot"), unprivileged.keep(&sound().pack()));
    // A file that this process wrote may be held open by another test's child, and then cannot be run.
    Command::new("cp").arg(executor!()).arg(&program).run().ok();
    fs::set_permissions(unprivileged.beside(""), fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::chown(unprivileged.root(), Some(65534), Some(65534)).unwrap();
    for arguments in [&["apply", &archive][..], &["verify"]] {
        use std::os::unix::process::CommandExt;
        Command::new(&program).args(arguments).arg("--root").arg(unprivileged.root()).uid(65534).gid(65534).run().ok();
    }
    assert_eq!(unprivileged.tree(), expected);
}

#[test]
fn a_tree_that_a_carrier_left_unfinished_is_a_passing_fault() {
    let scratch = Scratch::new();
    scratch.swc_boot(&["apply"]).exits(1).says("there is no bundle here");
    let bundle = sound();
    scratch.write("/etc/swc/plan.json", bundle.plan.to_string());
    bundle.files.iter().for_each(|(path, (_, bytes))| scratch.write(path, bytes));
    for path in ["/etc/swc/plan.json", "/etc/a", "/etc/swc/secrets/key"] {
        let whole = scratch.read(path);
        scratch.write(path, "");
        scratch.swc_boot(&["apply"]).exits(1).says(path);
        assert!(!scratch.path("/var").exists());
        scratch.write(path, whole);
    }
    scratch.swc_boot(&["apply"]).ok();
    scratch.write("/etc/a", "changed once the bundle was accepted");
    scratch.swc_boot(&["apply"]).ok();
}

#[test]
fn under_root_no_unit_is_enabled_ahead_of_a_step_that_was_left() {
    let scratch = Scratch::new();
    let bundle = Bundle::new()
        .unit("a.service", "[Install]\nWantedBy=multi-user.target\n")
        .run("command", "false")
        .hole("name", json!({"source": "host-name"}))
        .render("/etc/name", "${{ name }}")
        .link("/etc/link", "name")
        .step("units", json!({"units": {"enable": ["a.service"]}}))
        .step("disk", json!({"filesystem": {"device": "/absent", "format": "ext4"}}))
        .link("/data/link", "name");
    scratch.apply(&bundle, &[]).exits(0).says("command: left for first boot");
    let tree = scratch.tree();
    assert!(tree.contains_key("/etc/link"));
    for path in ["/etc/name", "/etc/systemd/system/multi-user.target.wants", "/data", "/var/lib/swc/done"] {
        assert!(!tree.contains_key(path), "{path}");
    }
    assert_eq!(scratch.status()["state"], "pending");
}

/// Changes one value somewhere in a JSON document.
fn mutate(value: &mut Value, rng: &mut fastrand::Rng) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && rng.u8(..8) > 0 {
        return mutate(children.swap_remove(rng.usize(..children.len())), rng);
    }
    let odd = json!([
        null,
        true,
        0,
        -1,
        u32::MAX,
        u64::MAX,
        "",
        "é",
        "/",
        "/etc",
        "/etc/a/x",
        "..",
        "${{",
        "\0",
        "7777",
        [],
        {}
    ]);
    *value = odd[rng.usize(..odd.as_array().unwrap().len())].clone();
}

fn damage(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    let at = rng.usize(..bytes.len());
    match rng.u8(..3) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << rng.u8(..8),
        _ => bytes.insert(at, rng.u8(..)),
    }
}

#[track_caller]
fn assert_orderly(ran: &Ran, seed: u64) {
    assert!(matches!(ran.code, Some(0 | 1 | 3)) && !ran.stderr.contains("panicked"), "seed {seed}: {ran}");
}

#[test]
fn damaged_bundles_never_panic_and_write_nothing_when_refused() {
    let mut refused = 0;
    for seed in 0..300 {
        let (mut rng, scratch, mut bundle) = (fastrand::Rng::with_seed(seed), Scratch::new(), sound());
        let mut archive = bundle.pack();
        match seed % 3 {
            0 => damage(&mut archive, &mut rng),
            1 => {
                let mut plain = Vec::new();
                std::io::copy(&mut flate2::read::GzDecoder::new(&*archive), &mut plain).unwrap();
                damage(&mut plain, &mut rng);
                archive = gzip(&plain);
            }
            _ => {
                mutate(&mut bundle.plan, &mut rng);
                archive = bundle.pack();
            }
        }
        let ran = scratch.swc_boot(&["apply", &scratch.keep(&archive), "--patience", "0"]);
        assert_orderly(&ran, seed);
        if !ran.stderr.contains("accepted the bundle") {
            assert!(scratch.everything().is_empty(), "seed {seed}: {ran}");
            refused += 1;
        }
    }
    assert!(refused > 150, "only {refused} were refused");
}

#[test]
fn damaged_records_never_panic() {
    for seed in 0..100 {
        let (mut rng, scratch) = (fastrand::Rng::with_seed(seed), Scratch::new());
        scratch.apply(&sound(), &[]).ok();
        let path = if seed % 4 == 0 { "/var/lib/swc/received" } else { "/var/lib/swc/journal/main.json" };
        let mut record: Value = serde_json::from_str(&scratch.read(path)).unwrap();
        let mut bytes = record.to_string().into_bytes();
        if rng.u8(..3) == 0 {
            damage(&mut bytes, &mut rng);
        } else {
            mutate(&mut record, &mut rng);
            bytes = record.to_string().into_bytes();
        }
        scratch.write(path, bytes);
        for arguments in [&["status"][..], &["verify"], &["apply", "--update", "--patience", "0"]] {
            assert_orderly(&scratch.swc_boot(arguments), seed);
        }
    }
}

#[test]
fn a_damaged_or_newer_journal_is_never_taken_for_an_empty_one() {
    let scratch = Scratch::new();
    scratch.apply(&sound(), &[]).ok();
    for (journal, cause) in [("", "main.json is damaged"), (r#"{"format": 2}"#, "main.json has format 2")] {
        scratch.write("/var/lib/swc/journal/main.json", journal);
        scratch.swc_boot(&["apply"]).exits(3).says(cause);
        assert_eq!(scratch.read("/var/lib/swc/journal/main.json"), journal);
    }
}
