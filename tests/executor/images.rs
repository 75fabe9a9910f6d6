//! `bake` and `seal`.

use serde_json::json;
use swc_lab::{LOOPBACK, Server};

use crate::support::{Bundle, Member, Scratch, fetch, tarball, unpack};

#[test]
fn what_was_baked_is_not_fetched_again_and_the_image_holds_no_identity() {
    let (scratch, server) = (Scratch::new(), Server::http((LOOPBACK, 0)));
    let kit = tarball(&[Member::program("bin/tool", "tool")]);
    let node = Bundle::new()
        .file("/etc/identity", 0o644, "n1")
        .secret("key", "hunter2")
        .step_in("main", json!({"name": "one", "image": true, "do": fetch("/opt/one", &server.file("/one", "1"), "1")}))
        .step_in(
            "main",
            json!({"name": "kit", "image": true, "do": unpack("/opt/kit", &server.file("/kit", &kit), &kit, 0)}),
        )
        .render("/etc/key", "${{ secrets.key }}");
    scratch.swc_boot(&["bake", &scratch.keep(&node.pack())]).ok();
    assert!(!scratch.path("/etc").exists());
    let traces =
        ["/etc/ssh/ssh_host_ed25519_key", "/var/lib/cloud/instances/a/user-data.txt", "/var/lib/swc/journal/main.json"];
    traces.iter().for_each(|path| scratch.write(path, "the builder's"));
    scratch.write("/etc/machine-id", "0123\n");
    scratch.write("/etc/ssh/sshd_config", "kept");
    scratch.write("/usr/lib/os-release", "ID=fedora\nVARIANT_ID=coreos\n");
    scratch.swc_boot(&["seal"]).ok();
    let image = scratch.everything();
    assert!(!image.values().any(|look| look.contains("the builder's") || look.contains("hunter2")), "{image:?}");
    assert_eq!([&*image["/etc/machine-id"], &image["/etc/ssh/sshd_config"]], ["0444 uninitialized\n", "0644 kept"]);
    assert!(image.contains_key("/boot/ignition.firstboot"));

    scratch.apply(&node, &[]).ok();
    assert_eq!((server.hits("/one"), server.hits("/kit")), (1, 1));
    scratch.write("/opt/kit/bin/tool", "changed");
    scratch.swc_boot(&["verify"]).exits(1).says("/opt/kit/bin/tool: content changed");
    scratch.swc_boot(&["seal"]).ok();
    assert!(!scratch.everything().values().any(|look| look.contains("hunter2")));
}
