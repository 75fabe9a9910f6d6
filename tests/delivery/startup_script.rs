//! The startup script, run at each boot as Google's guest agent runs it.

use swc_lab::{HOST, Lab, Node, Project, Server, codes, executor};

use crate::{SECRET, boot_to_the_end, demo, index, noise, swc_gen};

/// The agent's unit follows the network, and hands the script's path to bash.
const RUNNER: &str = "[Unit]\nWants=network-online.target\nAfter=network-online.target\n\
    [Service]\nType=oneshot\nExecStart=/bin/bash -c /usr/lib/startup-script\nKillMode=process\n";

fn on_gcp(delivery: &str, files: &str) -> Project {
    let node = format!("nodes: {{a: {{platform: gcp, files: {{{files}}}}}}}");
    demo(&format!("delivery: {{executor: image, {delivery}}}\nsecrets: {{key: {{build: true}}}}\n{node}\n"))
}

fn provisioned(lab: &Lab, project: &Project) -> Node {
    let node = lab.node("a");
    node.write("/usr/lib/startup-script", project.read("out/nodes/a/startup-script"), 0o755);
    node.write("/usr/lib/systemd/system/startup-scripts.service", RUNNER, 0o644);
    node.link("/usr/lib/systemd/system/multi-user.target.wants/startup-scripts.service", "../startup-scripts.service");
    node
}

#[test]
fn it_heals_a_first_boot_that_lost_its_files_and_never_undoes_an_update() {
    let Some(lab) = Lab::new() else { return };
    let project = on_gcp("", r#"/etc/key: {content: '${{ secrets.key }}'}, "/etc/bob's $HOME": {content: ours}"#);
    swc_gen(&project, "bundle cluster.yaml").exits(0).says("give them startup-script");
    let mut node = provisioned(&lab, &project);
    node.write("/etc/bob's $HOME", "the image's", 0o644);
    node.boot();
    node.kill();
    // As after a power cut. The unit is whole, so it starts beside the script.
    for path in ["/etc/bob's $HOME", "/etc/swc/plan.json"] {
        node.write(path, "", 0o644);
    }
    node.install_executor(executor!());
    node.may_retry("swc-node-bootstrap.service");
    boot_to_the_end(&mut node);
    assert_eq!([node.read("/etc/key"), node.read("/etc/bob's $HOME")], [SECRET, "ours"]);

    let next = on_gcp("", "/etc/key: {content: none}");
    swc_gen(&next, "bundle cluster.yaml").ok();
    node.write("/next.tar.gz", next.bytes("out/nodes/a/bundle.tar.gz"), 0o600);
    node.sh("swc-boot apply /next.tar.gz --update");
    node.power_off();
    boot_to_the_end(&mut node);
    assert_eq!([node.read("/etc/key"), node.read("/etc/bob's $HOME")], ["none", "the image's"]);
}

#[test]
fn an_oversized_bundle_boots_through_its_stub() {
    let Some(lab) = Lab::new() else { return };
    let server = Server::http((HOST, 8080));
    let project = on_gcp(&format!("baseUrl: '{}'", server.url("/files")), "/etc/blob: {source: blob}");
    swc_gen(project.write("blob", noise(200_000)), "bundle cluster.yaml --emit startup-script").ok();
    let user_data = &index(&project)["nodes"]["a"]["userData"];
    assert!(user_data["path"] == "nodes/a/startup-script" && user_data["stub"] == true, "{user_data}");
    server.folder("/files/", project.path("out/downloads"));
    let mut node = provisioned(&lab, &project);
    node.install_executor(executor!());
    boot_to_the_end(&mut node);
    assert!(std::fs::read(node.path("/etc/blob")).unwrap() == noise(200_000));
}

#[test]
fn it_comes_beside_the_user_data_where_stock_images_ignore_that() {
    let project = demo(
        "delivery: {executor: image}\ndefaults: {platform: gcp, cloudInit: {timezone: UTC}}\n\
         nodes: {debian: {}, rhel: {os: rhel}, ubuntu: {os: ubuntu}, aws: {platform: aws}}\n",
    );
    let found = project.diagnostics();
    assert_eq!(codes(&found), ["carrier-unused"]);
    assert_eq!(found[0].nodes, ["debian", "rhel"]);
    project.bundle(&[]);
    for (name, has_script) in [("debian", true), ("rhel", true), ("ubuntu", false), ("aws", false)] {
        let entry = &index(&project)["nodes"][name];
        assert_eq!(entry["files"]["startup-script"].is_object(), has_script, "{name}");
        assert_eq!(entry["userData"]["path"], format!("nodes/{name}/user-data"));
    }
    let plan = |file: &str| swc_gen(&project, &format!("inspect out/nodes/rhel/{file} /etc/swc/plan.json")).ok();
    assert_eq!(plan("startup-script"), plan("bundle.tar.gz"));
}

#[test]
fn check_finds_a_script_that_is_too_large_where_the_user_data_is_not() {
    let project = on_gcp("", "/etc/blob: {source: blob}");
    // Text that hardly compresses, and so grows in base64.
    let text: Vec<u8> = noise(250_000).into_iter().map(|byte| b'!' + byte % 94).chain([b'\n']).collect();
    swc_gen(project.write("blob", text), "bundle cluster.yaml --emit cloud-init").ok();
    assert_eq!(codes(&project.diagnostics()), ["user-data-too-large"]);
}

/// Otherwise it would fail a manifest that fits.
#[test]
fn it_is_no_larger_than_user_data_that_only_just_fits() {
    let project = on_gcp("", "/etc/blob: {source: blob}");
    swc_gen(project.write("blob", noise(194_000)), "bundle cluster.yaml").ok();
    let [script, user_data] =
        ["startup-script", "user-data"].map(|it| project.bytes(&format!("out/nodes/a/{it}")).len());
    assert!(script <= user_data && user_data > 260_000, "{script} {user_data}");
}
