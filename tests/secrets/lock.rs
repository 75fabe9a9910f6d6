//! The lock file.

use swc_lab::{LOOPBACK, Response, Server, project, sha256};

use crate::{KUBEADM, lock, manifest, run, with_secrets};

#[test]
fn a_nodes_range_stays_as_others_come_go_and_move() {
    let project = project!();
    let text = manifest(KUBEADM).replace("wireguard", "routes");
    let head = &text[..text.find("  w1:").unwrap()];
    let ranges_with = |workers: &[(&str, u8)]| {
        let lines = workers.iter().map(|(name, host)| format!("  {name}: {{addresses: [192.0.2.{host}]}}\n"));
        run(project.write("cluster.yaml", format!("{head}{}", lines.collect::<String>())), "lock").ok();
        lock(&project)["podRanges"].clone()
    };
    let first = ranges_with(&[("m", 11), ("n", 12)]);
    assert_eq!(ranges_with(&[("n", 12), ("m", 11)]), first);
    ranges_with(&[("n", 12)]);
    let last = ranges_with(&[("a", 13), ("n", 12)]);
    assert_eq!((&last["cp"], &last["n"]), (&first["cp"], &first["n"]));
    assert!(last["m"].is_null() && first.as_object().unwrap().values().all(|range| *range != last["a"]), "{last}");
}

#[test]
fn only_bundle_adds_a_range_and_locked_refuses_to() {
    let project = with_secrets(KUBEADM);
    run(project.replace("cluster.yaml", "wireguard", "routes"), "bundle --locked").ok();
    let before = project.read("cluster.lock");
    project.write("cluster.yaml", project.read("cluster.yaml") + "  a: {addresses: [192.0.2.13]}\n");
    run(&project, "check").ok();
    run(&project, "golden golden").ok();
    run(&project, "bundle --locked").exits(1).says("pod range of a").says("swc-gen lock");
    assert_eq!(project.read("cluster.lock"), before);
    run(&project, "bundle").ok();
    assert!(lock(&project)["podRanges"]["a"].is_array());
    run(&project, "bundle --locked").ok();
    run(&project, "golden golden --check").ok();
}

#[test]
fn a_lock_file_that_cannot_be_read_is_never_replaced() {
    let project = with_secrets(KUBEADM);
    let good = project.read("cluster.lock");
    for (text, complaint) in [
        (good[..good.len() / 2].to_owned(), "is damaged"),
        (String::new(), "is damaged"),
        (good.replacen('{', "{\n<<<<<<< ours", 1), "merge conflict"),
        (good.replace("\"format\": 1", "\"format\": 2, \"new\": 0"), "has format 2"),
    ] {
        project.write("cluster.lock", &text);
        for command in ["check", "lock", "secrets", "bundle"] {
            run(&project, command).exits(1).says("cluster.lock").says(complaint);
        }
        assert_eq!(project.read("cluster.lock"), text);
    }
    run(project.write("cluster.lock", format!("\u{feff}{}", good.replace('\n', "\r\n"))), "bundle --locked").ok();
}

#[test]
fn a_missing_hash_is_fetched_once_and_then_pins_the_download() {
    let server = Server::http((LOOPBACK, 0));
    let target = server.file("/real", "tool");
    let url = server.script("/tool", vec![Response::new(302, "").header("Location", &target)]);
    let project = project!();
    let with = |url: &str| {
        format!(
            "apiVersion: swc/v1\nname: a\ndefaults: {{downloads: {{/opt/tool: {{url: '{url}'}}}}}}\nnodes: {{a: {{}}, b: {{}}}}\n"
        )
    };
    run(project.write("cluster.yaml", with(&url)), "check").exits(1).says("swc-gen lock");
    for _ in 0..2 {
        run(&project, "lock").ok();
    }
    assert_eq!((lock(&project)["hashes"][&url].as_str(), server.hits("/tool")), (Some(&*sha256("tool")), 1));
    run(&project, "bundle --locked").ok();

    let before = project.read("cluster.lock");
    for (path, response) in [
        ("/missing", Response::new(404, "not here")),
        ("/cut", Response::new(200, "half of it").cut_after(4)),
        ("/empty", Response::new(200, "")),
    ] {
        let url = server.script(path, vec![response]);
        run(project.write("cluster.yaml", with(&url)), "lock").exits(1).says(&format!("cannot fetch {url}"));
        assert_eq!(project.read("cluster.lock"), before);
    }
    run(project.write("cluster.yaml", with(&target)), "lock").ok();
    assert_eq!(lock(&project)["hashes"].as_object().unwrap().keys().collect::<Vec<_>>(), [&target]);
}
