//! `--update`, `rollback`, `--dry-run` and `verify`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use swc_lab::{Lab, sha256};

use crate::support::{Bundle, Member, Scratch, apply_inside, debian, hand_over, shell, tarball, unpack};

fn base() -> Bundle {
    let edits = json!([{"set": {"prefix": "A=", "line": "A=1"}}, {"comment-out": {"field": 2, "equals": "swap"}}]);
    Bundle::new()
        .file("/etc/a", 0o644, "a")
        .file("/etc/b", 0o644, "b")
        .unit("c.service", "[Install]\nWantedBy=multi-user.target\n")
        .secret("key", "one")
        .render("/etc/key", "${{ secrets.key }}")
        .link("/etc/link", "a")
        .step("edit", json!({"edit-lines": {"path": "/etc/lines", "edits": edits}}))
        .step("units", json!({"units": {"enable": ["c.service"]}}))
}

#[test]
fn a_different_bundle_needs_update_and_a_dry_run_tells_what_it_would_do() {
    let scratch = Scratch::new();
    scratch.apply(&base(), &["--dry-run"]).exits(0).says("write  /etc/a (0644)").says("run    main: units");
    assert!(scratch.everything().is_empty());
    scratch.apply(&base().file("/etc/old", 0o644, ""), &[]).ok();
    let (before, next) = (scratch.everything(), base().secret("key", "two"));
    assert_eq!(scratch.swc_boot(&["apply", "--dry-run"]).ok(), "nothing to do\n");
    scratch.apply(&next, &[]).exits(3).says("add --update");
    let mut stranger = base();
    stranger.plan["node"] = "n2".into();
    scratch.apply(&stranger, &["--update"]).exits(3).says("is for n2 of test");
    let preview = scratch.apply(&next, &["--update", "--dry-run"]).ok();
    assert_eq!(preview, "remove /etc/old\nwrite  /etc/swc/secrets/key (0600)\nrun    main: write /etc/key\n");
    assert_eq!(scratch.everything(), before);

    scratch.apply(&next, &["--update"]).ok();
    let fresh = Scratch::new();
    fresh.apply(&next, &[]).ok();
    assert_eq!(scratch.tree(), fresh.tree());
    scratch.apply(&base(), &[]).exits(3).says("add --update");
}

#[test]
fn edits_keep_other_lines_and_a_dropped_line_goes() {
    let scratch = Scratch::new();
    scratch.write("/etc/lines", b"AB=\xff\n export  A=0\n/dev/x\tnone\tswap\tsw\n#/dev/y none swap\nA=2\nlast");
    scratch.apply(&base(), &[]).ok();
    let read = || fs::read(scratch.path("/etc/lines")).unwrap();
    assert_eq!(read(), b"AB=\xff\nA=1\n#/dev/x\tnone\tswap\tsw\n#/dev/y none swap\nlast\n");
    scratch.apply(&Bundle::new(), &["--update"]).ok();
    assert_eq!(read(), b"AB=\xff\n#/dev/x\tnone\tswap\tsw\n#/dev/y none swap\nlast\n");
}

#[test]
fn verify_names_each_drift_and_an_update_mends_it() {
    let scratch = Scratch::new();
    scratch.apply(&base(), &[]).ok();
    let untouched = scratch.tree();
    assert_eq!(scratch.swc_boot(&["verify"]).exits(0).output(), "");
    scratch.write("/etc/a", "changed");
    scratch.write("/etc/lines", "A=2\n");
    fs::set_permissions(scratch.path("/etc/b"), fs::Permissions::from_mode(0o666)).unwrap();
    for path in ["/etc/key", "/etc/link", "/etc/systemd/system/multi-user.target.wants/c.service"] {
        fs::remove_file(scratch.path(path)).unwrap();
    }
    std::os::unix::fs::symlink("b", scratch.path("/etc/link")).unwrap();
    let expected = "/etc/a: content changed\n/etc/b: mode is 0666, not 0644\n/etc/key: missing\n\
        /etc/link: link leads to b, not a\n\
        /etc/systemd/system/multi-user.target.wants/c.service: missing, so c.service is disabled\n\
        /etc/lines: a line that `edit` edited has changed\n";
    assert_eq!(scratch.swc_boot(&["verify"]).exits(1).stdout, expected);
    scratch.apply(&base(), &["--update"]).ok();
    assert_eq!(scratch.tree(), untouched);
}

#[test]
fn what_a_command_of_the_plan_changed_is_no_drift_and_outlives_an_update() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let watcher = json!({"name": "watch", "watch": ["/etc/watched"], "do": shell("cat /etc/watched >>/log")});
    let bundle = |watched: &str, run: &str| {
        let files = Bundle::new().file("/etc/a", 0o644, "a").file("/etc/b", 0o644, "b").render("/etc/c", "c");
        files.render("/etc/watched", watched).step_in("main", watcher.clone()).run("amend", run)
    };
    let amend = "echo more >>/etc/a; rm /etc/b; chmod 0640 /etc/c; echo -n run >>/log";
    apply_inside(&node, &bundle("1", amend), "&& swc-boot verify").ok();
    apply_inside(&node, &bundle("1", "false"), "--update && swc-boot verify").ok();
    apply_inside(&node, &bundle("2", amend), "--update && swc-boot verify").ok();
    assert_eq!(node.offline("cat /log /etc/a; test ! -e /etc/b && stat -c %a /etc/c").ok(), "1run2amore\n640\n");
    assert_eq!(node.offline("echo again >>/etc/a; swc-boot verify").exits(1).stdout, "/etc/a: content changed\n");
}

#[test]
fn an_update_with_no_bundle_mends_every_kind_of_file() {
    let scratch = Scratch::new();
    scratch.apply(&base(), &[]).ok();
    let untouched = scratch.tree();
    for path in ["/etc/a", "/etc/swc/secrets/key", "/etc/swc/templates/etc/key", "/etc/swc/plan.json", "/etc/key"] {
        scratch.write(path, "changed");
        scratch.swc_boot(&["verify"]).exits(1).says(path);
        scratch.swc_boot(&["apply", "--update"]).ok();
        assert_eq!(scratch.tree(), untouched, "{path}");
    }
    fs::remove_dir_all(scratch.path("/etc")).unwrap();
    scratch.swc_boot(&["apply", "--update"]).ok();
    assert_eq!(scratch.tree(), untouched);
    scratch.swc_boot(&["rollback"]).exits(3).says("keeps no earlier bundle");
}

#[test]
fn a_rollback_goes_back_one_bundle_with_its_secrets_and_no_further() {
    let scratch = Scratch::new();
    scratch.swc_boot(&["rollback"]).exits(3).says("no bundle has been accepted");
    scratch.apply(&base().file("/etc/a", 0o644, "first"), &[]).ok();
    // As a published bundle does, this one leaves its secret to the node.
    let mut published = base();
    published.files.remove("/etc/swc/secrets/key");
    scratch.apply(&published, &["--update"]).ok();
    let second = scratch.tree();
    scratch.apply(&base().secret("key", "two").file("/etc/new", 0o644, ""), &["--update"]).ok();
    scratch.swc_boot(&["apply", "--update"]).ok();

    let everything = scratch.everything();
    let kept: Vec<_> = everything.iter().filter(|(path, _)| path.starts_with("/var/lib/swc/bundles")).collect();
    assert_eq!(kept.iter().map(|(_, look)| &look[..4]).collect::<Vec<_>>(), ["0700", "0600", "0600"]);
    scratch.swc_boot(&["rollback", "--dry-run"]).exits(0).says("remove /etc/new");
    assert_eq!(scratch.everything(), everything);

    scratch.swc_boot(&["rollback"]).exits(0).says("went back to the bundle");
    assert_eq!(scratch.tree(), second);
    scratch.swc_boot(&["rollback"]).exits(3).says("keeps no earlier bundle");
    assert_eq!(scratch.tree(), second);
}

#[test]
fn an_update_whose_download_is_absent_wrong_or_no_archive_changes_nothing() {
    let scratch = Scratch::new();
    scratch.apply(&base(), &[]).ok();
    let before = scratch.tree();
    let url = format!("file://{}", scratch.beside("download").display());
    let next = || base().file("/etc/a", 0o644, "new");
    let refused = |bundle: Bundle, status: i32, cause: &str| {
        scratch.apply(&bundle, &["--update", "--patience", "0"]).exits(status).says("has not begun").says(cause);
        assert_eq!(scratch.tree(), before);
        scratch.swc_boot(&["status"]).exits(0);
    };
    refused(next().fetch("/opt/tool", &url, "right"), 1, "No such file");
    fs::write(scratch.beside("download"), "wrong").unwrap();
    refused(next().fetch("/opt/tool", &url, "right"), 3, &sha256("wrong"));
    refused(next().step("unpack", unpack("/opt/kit", &url, b"wrong", 0)), 3, "not a whole tar.gz");
    let climbing = tarball(&[Member::program("../tool", "")]);
    fs::write(scratch.beside("download"), &climbing).unwrap();
    refused(next().step("unpack", unpack("/opt/kit", &url, &climbing, 0)), 3, "leads outside");

    let ran = scratch.apply(&next().fetch("/opt/tool", &url, &climbing), &["--update"]).exits(0);
    assert!(!ran.output().contains("main: fetched"), "{ran}");
    assert_eq!(fs::read_dir(scratch.path("/var/lib/swc/prefetched")).unwrap().count(), 0);
}

#[test]
fn a_dropped_file_gives_way_to_what_it_replaced_unless_the_node_has_changed_it() {
    let scratch = Scratch::new();
    for path in ["/etc/a", "/etc/key", "/etc/link", "/etc/later"] {
        scratch.write(path, format!("stock {path}"));
    }
    fs::set_permissions(scratch.path("/etc/a"), fs::Permissions::from_mode(0o640)).unwrap();
    // A carrier has been here, and kept nothing.
    scratch.write("/etc/pam.d/common-auth", "ours");
    let first = base().file("/etc/pam.d/common-auth", 0o644, "ours").render("/etc/state", "0");
    scratch.apply(&first, &[]).ok();
    scratch.apply(&first.file("/etc/a", 0o644, "a2").render("/etc/later", "ours"), &["--update"]).ok();
    scratch.write("/etc/b", "the node's");
    scratch.write("/etc/state", "1");

    let preview = scratch.apply(&Bundle::new(), &["--update", "--dry-run"]).exits(0);
    preview.says("return /etc/a to what it replaced").says("leave  /etc/b: it was changed on this node");
    scratch.apply(&Bundle::new(), &["--update"]).exits(0).says("/etc/b is no longer in the bundle, and stays");
    let tree = scratch.tree();
    assert_eq!(tree["/etc/a"], "0640 stock /etc/a");
    for path in ["/etc/key", "/etc/link", "/etc/later"] {
        assert_eq!(tree[path], format!("0644 stock {path}"));
    }
    let stayed = ["/etc/b", "/etc/state", "/etc/pam.d/common-auth"].map(|path| scratch.read(path));
    assert_eq!(stayed, ["the node's", "1", "ours"]);
    assert!(!tree.keys().any(|path| path.contains("/replaced/") || path.ends_with("c.service")), "{tree:?}");
}

#[test]
fn a_folder_of_dropped_files_gives_way_to_a_file_or_link_unless_the_node_has_put_something_there() {
    let folders = || Bundle::new().file("/etc/a/deep/x", 0o644, "x").render("/etc/b/x", "x").link("/etc/c/x", "y");
    let flat = || Bundle::new().file("/etc/a", 0o644, "a").link("/etc/b", "a").render("/etc/c", "c");
    let scratch = Scratch::new();
    scratch.apply(&flat(), &[]).ok();
    scratch.apply(&folders(), &["--update"]).ok();

    scratch.write("/etc/a/deep/data", b"the node's");
    let before = scratch.everything();
    scratch.swc_boot(&["rollback"]).exits(3).says("/etc/a cannot be written, since it is a folder");
    assert_eq!(scratch.everything(), before);

    fs::remove_file(scratch.path("/etc/a/deep/data")).unwrap();
    scratch.swc_boot(&["rollback"]).ok();
    let tree = scratch.tree();
    assert_eq!(["/etc/a", "/etc/b", "/etc/c"].map(|path| &*tree[path]), ["0644 a", "0777 -> a", "0600 c"]);
}

#[test]
fn keys_outlive_a_file_that_is_written_over_them() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let keys = "/home/ann/.ssh/authorized_keys";
    let bundle = |text: &str| {
        let user =
            Bundle::new().step("user ann", json!({"user": {"name": "ann", "ssh-keys": ["ssh-ed25519 AAAA ann"]}}));
        let render = json!({"render": {"path": keys, "mode": "0600", "owner": {"user": "ann", "group": "ann"}}});
        user.template(keys, text).step("write keys", render).file("/root/.ssh/authorized_keys", 0o600, "# ours")
    };
    node.write("/root/.ssh/authorized_keys", "ssh-ed25519 BBBB cloud\n", 0o600);
    for (text, options) in [("# one\n", ""), ("# two\n", "--update")] {
        apply_inside(&node, &bundle(text), &format!("{options} && swc-boot verify")).ok();
        let expected = format!("{text}ssh-ed25519 AAAA ann\n# ours\nssh-ed25519 BBBB cloud\n");
        assert_eq!(node.offline(&format!("cat {keys} /root/.ssh/authorized_keys")).ok(), expected);
    }
}

#[test]
fn what_a_service_of_the_plan_changes_during_the_first_boot_stays_but_for_the_systems_files() {
    let Some(lab) = Lab::new() else { return };
    let mut node = debian(&lab);
    let service = "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo changed | tee /etc/state /etc/fstab'\n";
    let bundle = Bundle::new().file("/etc/state", 0o644, "first").file("/etc/fstab", 0o644, "# ours");
    let start = json!({"units": {"start": ["writer.service"], "wait": true}});
    let apply = hand_over(&node, &bundle.unit("writer.service", service).step("start", start));
    node.boot();
    node.run(apply).exits(0).says("/etc/state has changed, and stays so").says("put back /etc/fstab");
    assert_eq!([node.read("/etc/state"), node.read("/etc/fstab")], ["changed\n", "# ours"]);
}
