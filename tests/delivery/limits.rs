//! User-data against each platform's limit.

use swc_lab::{Project, workspace};

use crate::{demo, index, noise, swc_gen};

fn with_blob(platform: &str, blob: impl AsRef<[u8]>) -> Project {
    let node = format!("  a:\n    platform: {platform}\n    files:\n      /etc/blob: {{source: blob}}\n");
    let project = demo(&format!("delivery: {{executor: image}}\nnodes:\n{node}"));
    project.write("blob", blob);
    project
}

#[test]
fn each_platform_takes_its_limit_to_the_byte() {
    for (platform, limit) in [
        ("aws", 16_384),
        ("hetzner", 32_768),
        ("openstack", 49_149),
        ("azure", 65_535),
        ("digitalocean", 65_536),
        ("gcp", 262_144),
    ] {
        let project = with_blob(platform, "");
        let bundle = |length: usize| {
            swc_gen(project.write("blob", "x".repeat(length)), "bundle cluster.yaml").ok();
            (project.bytes("out/nodes/a/user-data").len(), index(&project)["nodes"]["a"]["userData"]["form"].clone())
        };
        let room = limit - bundle(0).0;
        assert_eq!(bundle(room), (limit, "plain".into()), "{platform}");
        assert_eq!(bundle(room + 1).1, "compressed-files", "{platform}");

        project.write("blob", noise(limit));
        for command in ["check", "bundle"] {
            let ran = swc_gen(&project, &format!("{command} cluster.yaml")).exits(1).says("user-data-too-large");
            ran.says("cluster.yaml:6:").says(&format!("allows {limit}")).says("/etc/blob").says("delivery.baseUrl");
        }
    }
}

#[test]
fn the_summary_gives_each_size_against_its_limit() {
    let project = with_blob("aws", noise(11_000));
    let ran = swc_gen(&project, "bundle cluster.yaml").exits(0);
    let size = project.bytes("out/nodes/a/user-data").len();
    ran.says(&format!("{size} bytes   {}% of 16384 on aws (gzip)", size * 100 / 16_384));
}

#[test]
fn the_executors_way_to_the_node_must_be_said_and_possible() {
    let check = |delivery: &str| {
        swc_gen(&demo(&format!("{delivery}\nnodes:\n  a:\n    platform: hetzner\n")), "check cluster.yaml")
    };
    check("").exits(0).says("warning[executor-unsaid]").says("cluster.yaml:6:");
    check("delivery: {executor: download}").exits(1).says("base-url-missing").says("cluster.yaml:3:");
    check("delivery: {baseUrl: 'https://example.org/a?b'}").exits(1).says("base-url-invalid");
    check("delivery: {executor: embed, baseUrl: 'https://example.org'}")
        .exits(1)
        .says("an embedded executor fits no platform");
    assert!(!check("delivery: {executor: image}").exits(0).output().contains("warning"));
}

/// Run with `--nocapture` to see the sizes.
#[test]
fn every_example_fits_on_aws_with_its_secrets_and_no_stub() {
    let examples = std::fs::read_dir(workspace().join("examples")).unwrap().map(|entry| entry.unwrap());
    let mut measured = 0;
    // The one for a site of one's own embeds the executor, which fits on no cloud.
    let examples = examples.filter(|example| example.file_name() != "on-premises");
    for example in examples.filter(|example| example.path().join("cluster.yaml").exists()) {
        let (name, project) = (example.file_name().into_string().unwrap(), swc_lab::project!());
        project.copy_from(&format!("examples/{name}"));
        let manifest = project.read("cluster.yaml").replace("platform: hetzner", "platform: aws");
        // A machine with static interfaces cannot be on a cloud, but its size still counts.
        let top = "apiVersion: swc/v1\ninclude: [example.yaml]\ndefaults: {platform: aws}\n\
                   waive: {interfaces-too-late: only the size matters here}\n";
        project.write("example.yaml", manifest).write("cluster.yaml", top);
        swc_gen(&project, "secrets cluster.yaml").ok();
        swc_gen(&project, "check cluster.yaml").ok();
        swc_gen(&project, "bundle cluster.yaml").ok();
        let index = index(&project);
        for node in ["nodes", "pools"].iter().flat_map(|kind| index[kind].as_object().unwrap().values()) {
            let data = &node["userData"];
            let size = project.bytes(&format!("out/{}", data["path"].as_str().unwrap())).len();
            println!("{name}: {data}");
            assert!(node["platform"] == "aws" && size <= 16_384 && data["stub"] == false, "{name}: {data}");
            measured += 1;
        }
    }
    assert!(measured >= 12, "only {measured} nodes were found");
}
