//! What `init` writes and prints.

use serde_json::json;
use swc_lab::{elf, need};

use crate::user::{User, printed_commands};

const KEY: &str = "--ssh-key ~/.ssh/id_ed25519.pub";
const CLUSTERS: [&str; 4] = [
    "--control-plane 192.0.2.10 --worker 192.0.2.11",
    "--control-plane 2001:db8::10 --worker fd00:10:244:1::/64",
    "--control-plane 10.100.0.4/16 --worker 10.42.0.5,10.244.0.6",
    "--control-plane 10.0.0.2 --control-plane 10.0.0.3 --control-plane 10.0.0.4",
];

/// Each system on metal, on the cloud with the least room, and on one other; the kinds of address take turns.
fn printed_commands_give_bundles(distribution: Option<&str>) {
    let systems = [
        ("debian", "hetzner"),
        ("ubuntu", "gcp"),
        ("rhel", "azure"),
        ("fedora-coreos", "openstack"),
        ("flatcar", "digitalocean"),
    ];
    let user = User::with_release();
    user.home.write("bin/swc-boot", elf::header(elf::X86_64));
    let mut clusters = CLUSTERS.iter().cycle();
    for (os, cloud) in systems {
        for platform in ["metal", "aws", cloud] {
            let nodes = clusters.next().unwrap();
            let nodes = match distribution {
                // With further control planes, kubeadm's Ignition config is too large there.
                Some("kubeadm") if platform == "aws" => format!("--distribution kubeadm {}", CLUSTERS[0]),
                Some(name) => format!("--distribution {name} {nodes}"),
                None => nodes.replace("--control-plane", "--worker"),
            };
            user.start(&format!("--os {os} --platform {platform} {KEY} {nodes}"));
            let delivery = if platform == "metal" { "embed" } else { "release" };
            assert_eq!(user.manifest()["delivery"], json!({"executor": delivery}));
            user.sh("test -s out/index.json && find . -mindepth 1 -delete").ok();
        }
    }
}

#[test]
fn plain_hosts_need_no_edit() {
    printed_commands_give_bundles(None);
}

#[test]
fn kubeadm_needs_no_edit() {
    printed_commands_give_bundles(Some("kubeadm"));
}

#[test]
fn k3s_needs_no_edit() {
    printed_commands_give_bundles(Some("k3s"));
}

#[test]
fn k0s_needs_no_edit() {
    printed_commands_give_bundles(Some("k0s"));
}

#[test]
fn the_network_fits_the_machines_and_their_platform() {
    let user = User::new();
    for (flags, network) in [
        ("kubeadm --control-plane 10.0.0.2 --worker 10.0.0.3", json!(null)),
        ("kubeadm --control-plane 10.0.0.2 --worker 10.0.1.3", json!({"mesh": "wireguard"})),
        ("kubeadm --control-plane 10.0.0.2/16 --worker 10.0.1.3/16", json!(null)),
        ("k0s --control-plane 10.0.0.2 --platform hetzner", json!({"mesh": "wireguard", "linkMtu": 1450})),
        ("k3s --control-plane 10.0.0.2 --platform hetzner", json!(null)),
        ("k3s --control-plane 10.0.0.2/8", json!({"pods": ["172.28.0.0/16"], "services": ["172.29.0.0/16"]})),
        ("k3s --control-plane 2001:db8::2", json!({"pods": ["fd00:10:244::/56"]})),
    ] {
        user.sh(&format!("rm -f cluster.yaml; swc-gen init --distribution {flags}")).ok();
        assert_eq!(user.manifest()["network"], network, "{flags}");
    }
}

#[test]
fn what_the_flags_cannot_settle_is_said_at_once() {
    let user = User::new();
    let three = CLUSTERS[3];
    for (flags, said) in [
        ("", "lets nobody log in"),
        ("--distribution k3s", "Its addresses are examples"),
        ("--platform aws", "set `delivery.executor: download`"),
        ("--platform gcp --os debian", "have no cloud-init"),
        ("--platform gcp --os rhel", "out/nodes/host-1/startup-script"),
        ("--worker 192.0.2.10/24", "does not make an address static"),
        ("--distribution k3s --control-plane 192.0.2.10,192.0.2.11", "warning[control-planes-even]"),
        (&format!("--distribution k0s {three}"), "all nodes reach the API at control-1"),
        (&format!("--distribution kubeadm --os flatcar --platform aws {three}"), "set `delivery.baseUrl`"),
    ] {
        user.sh(&format!("rm -f cluster.yaml; swc-gen init {flags}")).exits(0).says(said);
    }
}

#[test]
fn an_endpoint_and_a_base_url_make_a_build_from_source_enough_for_any_cloud() {
    let user = User::new();
    let flags = "--distribution kubeadm --os flatcar --platform aws --base-url https://example.org/a%20b";
    user.start(&format!("{flags} --endpoint '[2001:db8::1]:443' {}", CLUSTERS[3]));
    let manifest = user.manifest();
    assert_eq!((&manifest["kubernetes"]["endpoint"], &manifest["waive"]), (&json!("[2001:db8::1]:443"), &json!(null)));
    user.sh("swc-gen inspect out/nodes/control-2 /etc/swc/executor.sh").exits(0).says("https://example.org/a%20b/");
    user.sh("ls out/downloads/*/swc-boot-x86_64").ok();
}

#[test]
fn wrong_flags_write_nothing() {
    let user = User::new();
    for (flags, said) in [
        ("--control-plane 192.0.2.10", "add --distribution"),
        ("--distribution k3s --worker 192.0.2.11", "add --control-plane"),
        ("--distribution k3s --control-plane 192.0.2.10 --worker 192.0.2.10/24", "given twice"),
        ("--distribution k3s --control-plane 192.0.2.10 --worker 2001:db8::1", "different families"),
        ("--worker 192.0.2.10 192.0.2.11", "before each address"),
        ("--worker 192.0.2.0/24", "cannot be the address of a machine"),
        ("--worker 127.0.0.1", "cannot reach"),
        ("--worker fe80::1", "cannot reach"),
        ("--worker host.example.org", "not an IP address"),
        ("--endpoint api.example.org", "--distribution"),
        ("--base-url 'https://example.org/?a'", "no `?`"),
        ("--os windows", "fedora-coreos"),
    ] {
        user.sh(&format!("swc-gen init {flags}")).exits(2).says(said);
        assert_eq!(user.sh("ls -A").ok().trim(), "", "{flags}");
    }
}

#[test]
fn the_folder_names_the_cluster_and_no_manifest_is_overwritten() {
    let user = User::new();
    user.sh("swc-gen init My_Cluster && test -s My_Cluster/cluster.schema.json").ok();
    let text = user.home.read("work/My_Cluster/cluster.yaml");
    assert!(text.starts_with("# yaml-language-server: $schema=cluster.schema.json\n"), "{text}");
    assert!(text.contains("name: my-cluster\n"), "{text}");
    user.sh("swc-gen init My_Cluster --distribution k3s").exits(1).says("already exists");
    assert_eq!(user.home.read("work/My_Cluster/cluster.yaml"), text);
}

#[test]
fn printed_commands_work_for_any_folder_and_name_files_that_exist() {
    for folder in [r#""bob's \$HOME `echo x`;""#, "-x", "a/b/", "$PWD/c", "123"] {
        let user = User::new();
        let init = user.sh(&format!("swc-gen init --distribution k3s -- {folder}")).exits(0);
        user.program("kubectl", r#"test -s "$2""#);
        user.sh(&printed_commands(&init).join("\n")).ok();
        let seeds: Vec<&str> =
            init.stderr.lines().filter_map(|line| line.strip_prefix("- ")?.split_once(": ")).map(|it| it.1).collect();
        assert_eq!(user.sh(&format!("ls {}", seeds.join(" "))).ok().matches("seed.iso").count(), 2);
    }
}

#[test]
fn git_stages_no_secret_whatever_it_ignored_before() {
    let Some(_) = need::program("git", "git") else { return };
    for before in ["", "*.log", "\u{feff}/out/\r\n*.log\r\n", "/out/\n/secrets/\n!/out/\n"] {
        let user = User::new();
        user.home.write("work/lab/.gitignore", before);
        user.start("lab --distribution kubeadm");
        let staged = user.sh("git init -q && git add -A && git ls-files").ok();
        assert_eq!(staged.trim(), "lab/.gitignore\nlab/cluster.lock\nlab/cluster.schema.json\nlab/cluster.yaml");
        let after = user.home.read("work/lab/.gitignore");
        assert!(after.starts_with(before) && !after.contains("log#"), "{after}");
        user.sh("rm lab/cluster.yaml && swc-gen init lab --distribution kubeadm").ok();
        assert_eq!(user.home.read("work/lab/.gitignore"), after);
    }
    User::new().sh("ln -s ../ignored .gitignore; swc-gen init").exits(1).says("git does not read");
}
