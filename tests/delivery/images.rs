//! `swc-gen image`, baked by real Packer.

use std::process::Command;

use swc_lab::{Carrier, HOST, LOOPBACK, Lab, Project, Ran, Run, Server, executor, need, sha256};

use crate::{SECRET, boot_to_the_end, demo, index, sh, swc_gen};

const PACKER: &str = "packer=1.15.1";
const EXAMPLE_HASH: &str = "5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978";
const STOREFRONT: &str = "#!/bin/sh\necho \"$@\" >/run/storefront\nexec sleep infinity\n";

#[test]
fn packer_bakes_a_root_whose_clones_boot_offline_as_different_machines() {
    let Some(packer) = need::conda("packer", PACKER) else { return };
    let Some(lab) = Lab::new() else { return };
    let (project, server) = (swc_lab::project!(), Server::http((HOST, 8080)));
    let url = server.file("/storefront", STOREFRONT);
    project.copy_from("examples/packer").replace("cluster.yaml", "https://files.example.org/storefront", &url);
    let with_secret =
        "secrets: {key: {build: true}}\ndefaults:\n  files: {/etc/key: {content: '${{ secrets.key }}'}}\n";
    project.replace("cluster.yaml", EXAMPLE_HASH, &sha256(STOREFRONT)).replace(
        "cluster.yaml",
        "defaults:\n",
        with_secret,
    );
    project.replace("cluster.yaml", "name: shop", "name: demo");
    swc_gen(&project, "image cluster.yaml --pool web").ok();
    swc_gen(&project, "bundle cluster.yaml").ok();

    // The builder has booted, so it has an identity to lose.
    let mut builder = lab.node("builder");
    builder.cloud_init("#cloud-config\n{}\n");
    builder.boot();
    let identity = "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub; hostname";
    let mut identities = vec![builder.sh(identity)];
    builder.power_off();
    let packer = |arguments: &str| {
        let mut command = Command::new(&packer);
        command.args(arguments.split(' ')).current_dir(project.root());
        command
            .env("CHECKPOINT_DISABLE", "1")
            .env("HOME", project.root())
            .env("PKR_VAR_root", builder.root())
            .run()
            .ok()
    };
    for arguments in
        ["fmt -check -diff -recursive .", "validate -syntax-only aws.pkr.hcl", "validate directory", "build directory"]
    {
        packer(arguments);
    }
    drop(server);
    let written = builder.root().with_file_name("upper");
    sh(&project, &format!("! grep -rlF -e {SECRET} -e web-1 -e 'OPENSSH PRIVATE KEY' {}", written.display()));

    for name in ["web-1", "web-2"] {
        let mut clone = lab.node(name);
        Command::new("cp").arg("-axT").args([builder.path("/etc"), clone.path("/etc")]).run().ok();
        for folder in ["/var/lib", "/usr/local"] {
            Command::new("cp").arg("-axT").args([builder.path(folder), clone.path(folder)]).run().ok();
        }
        clone.provision(Carrier::CloudInit, project.path(&format!("out/nodes/{name}")));
        boot_to_the_end(&mut clone);
        assert_eq!(clone.wait_for("grep . /run/storefront"), format!("--name {name}"));
        assert_eq!((clone.sh("hostname"), clone.read("/etc/key")), (name.into(), SECRET.into()));
        identities.push(clone.sh(identity));
    }
    let lines: std::collections::BTreeSet<&str> = identities.iter().flat_map(|each| each.lines()).collect();
    assert_eq!(lines.len(), 9, "{identities:#?}");
}

#[test]
fn a_pools_image_holds_only_what_all_its_nodes_need() {
    let download = |name: &str| format!("/opt/{name}: {{url: 'https://example.org/{name}', sha256: {}}}", sha256(name));
    let project = demo(&format!(
        "pools:\n  web: {{packages: {{nginx: true, jq: true}}, downloads: {{{}}}, files: {{/etc/motd: {{content: hi}}}}}}\n\
         nodes:\n  a: {{pools: [web], downloads: {{{}}}}}\n  b: {{pools: [web], packages: {{jq: false}}}}\n",
        download("shared"),
        download("own"),
    ));
    swc_gen(&project, "bundle cluster.yaml").ok();
    swc_gen(&project, "image cluster.yaml --pool web").ok();
    swc_gen(&project, "image cluster.yaml --node a").ok();
    assert_eq!(sh(&project, "tar -tzf out/images/web/bundle.tar.gz"), "etc/swc/plan.json\nusr/local/bin/swc-boot\n");
    let holds = |image: &str| {
        let plan = sh(&project, &format!("tar -xzOf out/images/{image}/bundle.tar.gz etc/swc/plan.json"));
        ["nginx", "/opt/shared", "jq", "/opt/own", "hostname", "motd"].map(|word| plan.contains(word))
    };
    assert_eq!(holds("web"), [true, true, false, false, false, false]);
    assert_eq!(holds("a"), [true, true, true, true, false, false]);
    assert!(index(&project)["nodes"]["a"].is_object());
    sh(&project, "cd out && sha256sum --check SHA256SUMS");

    project.replace("cluster.yaml", " b: {", " b: {os: ubuntu, ");
    swc_gen(&project, "image cluster.yaml --pool web").exits(1).says("cannot serve both debian and ubuntu");
    swc_gen(&project, "image cluster.yaml").exits(2);
}

/// A one-node cluster with `install: image`. `pins` continues the map `kubernetes`.
fn from_image(distribution: &str, pins: &str, settings: &str) -> Project {
    let version = if distribution == "k3s" { "v1.34.3+k3s1" } else { "1.34.3" };
    demo(&format!(
        "delivery: {{executor: image}}\nnodes: {{a: {{role: control-plane, addresses: [192.0.2.10], {settings}}}}}\n\
         kubernetes: {{distribution: {distribution}, version: {version}, install: image, {pins}}}\n"
    ))
}

/// Bakes the image of the node `a` into the folder `root`.
fn bake(project: &Project) -> Ran {
    let image = swc_gen(project, "image --node a").exits(0);
    sh(project, &format!("mkdir -p root && {} bake out/images/a/bundle.tar.gz --root root", executor!().display()));
    image
}

#[test]
fn the_pinned_program_and_container_images_are_baked_and_not_fetched_again() {
    const ARCHIVE: &str = "/var/lib/rancher/k3s/agent/images/airgap.tar.zst";
    let server = Server::http((LOOPBACK, 0));
    let pin = |name: &str| format!("{{url: '{}', sha256: {}}}", server.file(&format!("/{name}"), name), sha256(name));
    let pins = format!("download: {}", pin("k3s"));
    let archive = format!("downloads: {{{ARCHIVE}: {}}}", pin("images"));
    for install in ["install: image", "install: download"] {
        let project = from_image("k3s", &pins, &archive);
        assert!(!bake(project.replace("cluster.yaml", "install: image", install)).stderr.contains("note"));
        assert_eq!(
            [project.read("root/usr/local/bin/k3s"), project.read(&format!("root{ARCHIVE}"))],
            ["k3s", "images"]
        );

        let fetched = server.requests().len();
        project.compile(&[]);
        sh(&project, &format!("{} apply out/nodes/a/bundle.tar.gz --root root", executor!().display()));
        assert_eq!(server.requests().len(), fetched);
    }

    let project = from_image("k3s", &pins, "provided: {programs: [/opt/bin/k3s]}");
    bake(&project);
    assert_eq!(project.read("root/opt/bin/k3s"), "k3s");

    let project = from_image("k3s", &pins, &format!("{archive}, mounts: {{/var/lib/rancher: {{device: /dev/vdb}}}}"));
    bake(&project).says(&format!("{ARCHIVE} is left for first boot"));
}

#[test]
fn kubeadm_is_baked_from_its_archive_or_its_packages() {
    let (server, files) = (Server::http((LOOPBACK, 0)), swc_lab::project!());
    sh(files.write("kubernetes/node/bin/kubeadm", "the program"), "tar -czf node.tar.gz kubernetes");
    let archive = files.bytes("node.tar.gz");
    let pins = format!("download: {{url: '{}', sha256: {}}}", server.file("/node.tar.gz", &archive), sha256(&archive));
    let project = from_image("kubeadm", &pins, "os: flatcar");
    bake(project.replace("cluster.yaml", "nodes:", "network: {cni: external}\nnodes:"));
    assert_eq!(sh(&project, "cat root$(readlink root/opt/bin/kubeadm)"), "the program");

    let project = from_image("kubeadm", &format!("repository: {{keySha256: {}}}", sha256("key")), "");
    swc_gen(&project, "image --node a").ok();
    let plan = swc_gen(&project, "inspect out/images/a /etc/swc/plan.json").exits(0);
    plan.says(r#""kubelet": "1.34.3""#).says(r#""containerd""#);
}

#[test]
fn an_install_that_leaves_nothing_to_bake_is_named() {
    for pins in ["", "download: {url: 'https://example.org/k3s'}"] {
        let project = from_image("k3s", pins, "");
        swc_gen(&project, "image --node a").exits(0).says("leaves nothing to bake for k3s");
        assert_eq!(sh(&project, "tar -tzf out/images/a/bundle.tar.gz"), "etc/swc/plan.json\nusr/local/bin/swc-boot\n");
    }
}
