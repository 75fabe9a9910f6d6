//! Real cloud-init and real Ignition give back every byte, in every form of user-data.

use std::process::Command;

use swc_lab::{Carrier, Lab, Project, Run, executor, need};

use crate::{boot_to_the_end, demo, index, noise, sh, swc_gen};

/// Each path on the node, with its contents.
type Files = Vec<(String, Vec<u8>)>;

const PIECES: [&[u8]; 24] = [
    b"\n",
    b"\n",
    b"\n\n",
    b" ",
    b"  ",
    b"\t",
    b"text",
    b"no",
    b"1e3",
    b"# x",
    b"- a: b",
    b"---",
    b"...",
    b"\"",
    b"'",
    b"\\",
    b"%41+",
    b"|",
    b"\r\n",
    b"\x1b",
    b"\0",
    b"\xff",
    "é\u{85}\u{2028}\u{feff}🙂".as_bytes(),
    b"MIME-Version: 1.0",
];

/// Files that YAML or a data URL could mangle, and units that Ignition's parser could refuse.
fn awkward_files() -> Files {
    let mut random = fastrand::Rng::with_seed(1);
    let mut files = vec![("/etc/a: b #c 'é\"".to_owned(), b"MIME-Version: 1.0\n".to_vec())];
    for number in 0..48 {
        // Every second file is of the kind that becomes a block.
        let (choices, end): (_, &[u8]) = if number % 2 == 0 { (PIECES.len(), b"") } else { (18, b"x\n") };
        let pieces: Vec<&[u8]> = (0..number / 4).map(|_| PIECES[random.usize(..choices)]).chain([end]).collect();
        files.push((format!("/etc/awkward/{number}"), pieces.concat()));
    }
    files.push((format!("/etc/{0}/{0}", "long".repeat(40)), b"a long path".to_vec()));
    let long_line = format!("[Service]\nExecStart=/bin/echo {}\n", "x".repeat(3000));
    let continued = "# [note]\n[Service]\nExecStart=/bin/echo \\\n  words\n";
    for (name, text) in [("long", long_line.as_str()), ("continued", continued)] {
        files.push((format!("/etc/systemd/system/{name}.service"), text.into()));
    }
    files
}

fn with_files(platform: &str, files: &[(String, Vec<u8>)]) -> Project {
    let entries =
        files.iter().enumerate().map(|(number, (path, _))| format!("      {path:?}: {{source: f{number}}}\n"));
    let head = format!("delivery: {{executor: image}}\nnodes:\n  a:\n    platform: {platform}\n    files:\n");
    let project = demo(&(head + &entries.collect::<String>()));
    for (number, (_, bytes)) in files.iter().enumerate() {
        project.write(&format!("f{number}"), bytes);
    }
    project
}

/// One file that compresses well by itself.
fn repetitive() -> Files {
    vec![("/etc/list".to_owned(), "0123456789\n".repeat(8000).into())]
}

/// Files that compress only together.
fn copies() -> Files {
    (0..60).map(|number| (format!("/etc/copies/{number}"), noise(1200))).collect()
}

fn gives_back(carrier: Carrier, cases: [(&str, Files, &str); 2]) {
    let Some(lab) = Lab::new() else { return };
    for (platform, more, form) in cases {
        let files = [awkward_files(), more].concat();
        let project = with_files(platform, &files);
        let emit = if carrier == Carrier::Ignition { "ignition" } else { "cloud-init" };
        swc_gen(&project, &format!("bundle cluster.yaml --emit {emit}")).ok();
        assert_eq!(index(&project)["nodes"]["a"]["userData"]["form"], form);
        let mut node = lab.node(form);
        node.install_executor(executor!());
        node.link("/etc/awkward/0", "/etc/debian_version");
        node.provision(carrier, project.path("out/nodes/a"));
        boot_to_the_end(&mut node);
        node.sh("test ! -L /etc/awkward/0 && test -s /etc/debian_version");
        for (path, bytes) in files {
            assert_eq!(std::fs::read(node.path(&path)).unwrap(), bytes, "{path} as {form}");
        }
    }
}

#[test]
fn cloud_init_reads_plain_and_compressed_files() {
    gives_back(Carrier::CloudInit, [("metal", vec![], "plain"), ("hetzner", repetitive(), "compressed-files")]);
}

#[test]
fn cloud_init_reads_gzipped_and_wrapped_user_data() {
    gives_back(Carrier::CloudInit, [("aws", copies(), "gzip"), ("digitalocean", copies(), "wrapped")]);
}

#[test]
fn ignition_reads_compressed_files_and_wrapped_user_data() {
    gives_back(Carrier::Ignition, [("hetzner", repetitive(), "compressed-files"), ("aws", copies(), "wrapped")]);
}

#[test]
fn the_executor_finds_changed_files_again_in_every_form_of_user_data() {
    let forms = [
        ("metal", vec![], "plain"),
        ("hetzner", repetitive(), "compressed-files"),
        ("hetzner", copies(), "gzip-base64"),
        ("aws", copies(), "gzip"),
        ("digitalocean", copies(), "wrapped"),
    ];
    for (platform, more, form) in forms {
        let files = [awkward_files(), more].concat();
        let project = with_files(platform, &files);
        swc_gen(&project, "bundle cluster.yaml").ok();
        assert_eq!(index(&project)["nodes"]["a"]["userData"]["form"], form);
        sh(&project, "mkdir root && tar -xzf out/nodes/a/bundle.tar.gz -C root");
        for (path, _) in &files {
            project.write(&format!("root{path}"), "changed");
        }
        let apply = || Command::new(executor!()).args(["apply", "--root"]).arg(project.path("root")).run();
        apply().exits(1).says("does not match the plan's SHA-256");
        project.write("root/var/lib/cloud/instance/user-data.txt", project.bytes("out/nodes/a/user-data"));
        apply().ok();
        for (path, bytes) in files {
            assert_eq!(project.bytes(&format!("root{path}")), bytes, "{path} as {form}");
        }
    }
}

#[test]
fn hetzners_data_source_decodes_gzip_in_base64() {
    let Some(lab) = Lab::new() else { return };
    let project = with_files("hetzner", &copies());
    swc_gen(&project, "bundle cluster.yaml").exits(0).says("gzip in base64");
    let node = lab.node("reader");
    node.write("/user-data", project.read("out/nodes/a/user-data"), 0o600);
    let read = "from cloudinit import user_data, util; \
                print(user_data.convert_string(util.maybe_b64decode(open('/user-data', 'rb').read())).get_payload())";
    let text = node.offline(&format!("python3 -c \"{read}\"")).ok();
    assert!(text.starts_with("#cloud-config\n") && text.contains("/etc/copies/59"), "{text}");
}

#[test]
fn a_first_boot_that_lost_its_files_is_healed_by_the_next() {
    let Some(lab) = Lab::new() else { return };
    let project = demo("nodes: {a: {files: {/etc/greeting: {content: hello}}}}\n");
    swc_gen(&project, "bundle cluster.yaml").ok();
    let mut node = lab.node("a");
    node.write("/etc/cloud/cloud.cfg.d/01_image.cfg", "manage_etc_hosts: true\n", 0o644);
    node.provision(Carrier::CloudInit, project.path("out/nodes/a"));
    node.boot();
    node.kill();
    // As after a power cut: cloud-init has marked its modules as done, and their files are empty.
    for path in ["/etc/greeting", "/etc/swc/plan.json", "/etc/systemd/system/swc-node-bootstrap.service"] {
        node.write(path, "", 0o644);
    }
    node.install_executor(executor!());
    node.boot();
    node.wait_for("systemctl is-active swc-node-bootstrap.service");
    assert_eq!(node.read("/etc/greeting"), "hello");

    node.write("/etc/greeting", "edited", 0o644);
    node.reboot();
    assert_eq!(node.read("/etc/greeting"), "edited");
    assert_eq!(node.sh("hostname; grep 127.0.1.1 /etc/hosts"), "a\n127.0.1.1 a");
}

#[test]
fn the_seed_has_its_label_and_cloud_init_accepts_its_contents() {
    let Some(blkid) = need::program("blkid", "util-linux") else { return };
    let Some(bsdtar) = need::program("bsdtar", "libarchive-tools") else { return };
    let Some(lab) = Lab::new() else { return };
    let project = demo("nodes:\n  a:\n    interfaces: {eth0: {addresses: [192.0.2.50/24]}}\n");
    swc_gen(&project, "bundle cluster.yaml").ok();
    let seed = project.path("out/nodes/a/seed.iso");
    Command::new(blkid).arg("-p").arg(&seed).run().exits(0).says(r#"LABEL="cidata""#).says(r#"TYPE="iso9660""#);

    let node = lab.node("reader");
    node.write("/seed/.keep", "", 0o644);
    Command::new(bsdtar).arg("-xf").arg(&seed).arg("-C").arg(node.path("/seed")).run().ok();
    for name in ["user-data", "network-config"] {
        assert_eq!(node.read(&format!("/seed/{name}")), project.read(&format!("out/nodes/a/{name}")));
    }
    node.offline("cloud-init schema --config-file /seed/user-data").exits(0).says("Valid schema");
    // These are the calls with which the NoCloud source reads a mounted seed.
    let read = "from cloudinit import util; from cloudinit.sources.DataSourceNoCloud import _merge_new_seed as merge; \
                seed = merge({'meta-data': {}}, util.pathprefix2dict('/seed/', ['user-data', 'meta-data'], ['network-config'])); \
                print(seed['meta-data'], seed['network-config'])";
    let ran = node.offline(&format!("python3 -c \"{read}\"")).exits(0);
    ran.says("{'instance-id': 'a.demo', 'local-hostname': 'a'}").says("192.0.2.50/24");
    swc_gen(&project, "bundle cluster.yaml --emit tar").exits(0).says("`interfaces` has no effect");
}
