//! `--update`, `--dry-run` and `verify`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use swc_lab::Lab;

use crate::support::{Bundle, Scratch, apply_inside, debian, shell};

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
