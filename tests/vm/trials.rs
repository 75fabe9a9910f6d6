//! `swc-gen try` on whole disks, run by a user without privileges.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use swc_lab::{HEAD, Project, Ran, Run, namespace, vm};

const NOBODY: u32 = 65534;
/// With a comma, which ends a value in QEMU's options.
const CLOUD_INIT_DISK: &str = "images/cloud, init.qcow2";
const IGNITION_DISK: &str = "images/ignition.qcow2";

/// A folder with the manifest in `site`, the programs and the disks, all of which `nobody` can read.
fn project(manifest: &str, disks: &[(&str, PathBuf)]) -> Project {
    let project = swc_lab::project!();
    project.write("site/cluster.yaml", format!("{HEAD}{manifest}"));
    for folder in ["bin", "images", "tmp"] {
        fs::create_dir(project.path(folder)).unwrap();
    }
    // An emulated node takes its time over each megabyte.
    Command::new("strip").arg(swc_lab::executor!()).arg("-o").arg(project.path("bin/swc-boot")).run().ok();
    for (name, source) in disks.iter().chain([&("bin/swc-gen", env!("CARGO_BIN_EXE_swc-gen").into())]) {
        let copy = project.path(name);
        fs::hard_link(source, &copy).or_else(|_| fs::copy(source, &copy).map(drop)).unwrap();
    }
    for path in ["", "site", "tmp"] {
        chown(project.path(path), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    project
}

/// Also asserts that nothing is left behind, and that the images are unchanged.
fn try_as_nobody(project: &Project, arguments: &[&str], input: &str) -> Ran {
    let state =
        || Command::new("sh").args(["-c", "find site tmp; cksum images/*"]).current_dir(project.root()).run().ok();
    let before = state();
    let mut command = Command::new(project.path("bin/swc-gen"));
    command.args(["try", "cluster.yaml"]).args(arguments).current_dir(project.path("site")).uid(NOBODY).gid(NOBODY);
    command.env_clear().env("PATH", "/usr/bin:/bin").env("TMPDIR", project.path("tmp"));
    namespace::private_network();
    let ran = command.run_with(input);
    namespace::leave();
    println!("\n$ swc-gen try cluster.yaml {arguments:?}\n{}{}[exit status {:?}]", ran.stderr, ran.stdout, ran.code);
    assert_eq!(state(), before);
    ran
}

fn line_of(project: &Project, text: &str) -> usize {
    1 + project.read("site/cluster.yaml").lines().position(|line| line.contains(text)).unwrap()
}

fn up(path: &str) -> String {
    Path::new("..").join(path).display().to_string()
}

#[test]
#[ignore = "cargo xtask vm"]
fn two_nodes_reach_each_other() {
    let Some(disk) = vm::cloud_init_disk() else { return };
    let manifest = r#"delivery: {executor: download, baseUrl: "https://files.example.org/demo"}
secrets:
  built: {build: true}
  token: {file: /run/keys/token}
facts:
  zone: {command: [/bin/false]}
defaults:
  files:
    /etc/demo.env: {content: "${{ facts.zone }} ${{ secrets.token }} ${{ secrets.built }}\n"}
nodes:
  a:
    platform: hetzner
    addresses: [192.0.2.10, "2001:db8::10"]
    mounts:
      /srv/data: {device: /dev/disk/by-id/scsi-0HC_Volume_4711}
  b:
    interfaces:
      lan0: {addresses: [192.0.2.11/24, "2001:db8::11/64"], gateways: [192.0.2.1], dns: [192.0.2.1]}
    mounts:
      /srv/data: {device: /dev/disk/by-id/virtio-data}
"#;
    let project = project(manifest, &[(CLOUD_INIT_DISK, disk)]);
    project.write("token", "a-boot-time-secret");
    let reach = "for to in 192.0.2.10 192.0.2.11 2001:db8::10 2001:db8::11; do \
                 ping -qc1 -W30 $to >/dev/null && echo $(hostname) reaches $to; done";
    let arguments = [
        ["--image", &up(CLOUD_INIT_DISK)],
        ["--secret", "token=../token"],
        ["--fact", "zone=north"],
        ["--fact", "b:zone=south"],
        ["--run", reach],
        ["--run", "cat /etc/demo.env; findmnt -no FSTYPE /srv/data; swc-boot verify; ip -br -4 address"],
        ["--run", "! ping -c1 -W30 203.0.113.9"],
        ["--shell", "b"],
    ];
    let ran = try_as_nobody(&project, arguments.as_flattened(), "echo shell on $(hostname) as $(id -un)\n").exits(0);
    for (node, to) in [("a", "192.0.2.11"), ("a", "2001:db8::11"), ("b", "192.0.2.10"), ("b", "2001:db8::10")] {
        assert!(ran.stdout.contains(&format!("| {node} reaches {to}\n")), "{node} to {to}");
    }
    assert!(!ran.output().contains("a-boot-time-secret"));
    ran.says("| north [secret] [secret]\n  | ext4\n")
        .says("| south [secret] [secret]\n  | ext4\n")
        .says("| lan0 ")
        .says("Destination Net Unreachable")
        .says("a: healthy in")
        .says("b: healthy in")
        .says("shell on b as root");
}

#[test]
#[ignore = "cargo xtask vm"]
fn ignition_makes_a_partition_and_the_node_boots_again() {
    let Some(disk) = vm::ignition_disk() else { return };
    let manifest = r#"delivery: {executor: embed}
nodes:
  store:
    os: flatcar
    interfaces:
      lan0: {addresses: [192.0.2.20/24], gateways: [192.0.2.1]}
    ignition:
      storage:
        disks:
          - device: /dev/vdb
            wipeTable: true
            partitions: [{label: data, number: 1, sizeMiB: 256}]
    mounts:
      /var/lib/data: {device: /dev/disk/by-partlabel/data}
"#;
    let project = project(manifest, &[(IGNITION_DISK, disk)]);
    let look = "grep -o ignition.firstboot /proc/cmdline || echo a later boot; findmnt -no SOURCE /var/lib/data; \
                echo boot >>/var/lib/data/boots; wc -l </var/lib/data/boots; \
                until ip -br -4 address | grep ^lan0; do sleep 5; done";
    let image = format!("flatcar={}", up(IGNITION_DISK));
    try_as_nobody(&project, &["--image", &image, "--reboot", "--run", look, "--keep", "../kept"], "")
        .exits(0)
        .says("| ignition.firstboot\n  | /dev/vdb1\n  | 1\n")
        .says("| a later boot\n  | /dev/vdb1\n  | 2\n")
        .says("192.0.2.20/24")
        .says("store: healthy, also after a reboot");
    let console = project.read("kept/store/console.log");
    assert!(console.contains("BdsDxe") && console.contains("ignition-disks.service"), "{console}");
    assert!(project.read("kept/store/journal.log").contains("swc-boot: main: done"));
    assert!(project.read("kept/store/status.json").contains(r#""healthy": true"#));
}

#[test]
#[ignore = "cargo xtask vm"]
fn a_crash_and_an_endless_wait_fail_at_their_lines() {
    let Some((cloud_init, ignition)) = vm::cloud_init_disk().zip(vm::ignition_disk()) else { return };
    let manifest = r#"delivery: {executor: download, baseUrl: "http://192.0.2.1:8080"}
secrets:
  token: {file: /run/keys/token}
nodes:
  crashes:
    addresses: [192.0.2.10]
    services:
      app: {command: [/bin/sh, -c, "echo no database; exit 7"]}
  waits:
    os: flatcar
    addresses: [192.0.2.11]
    files:
      /etc/app.env: {content: "TOKEN=${{ secrets.token }}\n"}
"#;
    let project = project(manifest, &[(CLOUD_INIT_DISK, cloud_init), (IGNITION_DISK, ignition)]);
    let flatcar = format!("flatcar={}", up(IGNITION_DISK));
    let ran = try_as_nobody(&project, &["--image", &up(CLOUD_INIT_DISK), "--image", &flatcar, "--patience", "3m"], "");
    let verdict = |node: &str| ran.stdout.lines().find(|line| line.starts_with(node)).unwrap_or_default().to_owned();
    for (node, cause, setting) in [
        ("crashes:", "app.service keeps restarting", "app: {"),
        ("waits:", "/run/keys/token does not exist", "app.env"),
    ] {
        let ending = format!("(cluster.yaml:{})", line_of(&project, setting));
        assert!(verdict(node).contains(cause) && verdict(node).ends_with(&ending), "{}", verdict(node));
    }
    ran.exits(1)
        .says("| no database")
        .says("status=7")
        .says("the value that it needs")
        .says("The end of the console of crashes:")
        .says("The end of the console of waits:");
}

#[test]
#[ignore = "cargo xtask vm"]
fn a_vlan_over_a_bond_carries_traffic_and_a_kernel_argument_takes_one_reboot() {
    let Some((cloud_init, ignition)) = vm::cloud_init_disk().zip(vm::ignition_disk()) else { return };
    let manifest = r#"delivery: {executor: embed}
defaults:
  interfaces:
    uplink: {bond: {mode: active-backup, members: [eno1, eno2]}}
    nodes: {vlan: {id: 30, link: uplink}, routes: {203.0.113.0/24: 192.0.2.2}}
nodes:
  netplan:
    interfaces: {nodes: {addresses: [192.0.2.10/24]}}
    kernelArguments: [intel_iommu=on, "swc.test=a,b"]
    # This comes before the reboot, and only the other node's VLAN answers.
    cloudInit: {runcmd: ["until ping -c1 -W5 192.0.2.11; do sleep 1; done; cat /proc/cmdline >/var/lib/reached-with"]}
  networkd:
    os: flatcar
    interfaces: {nodes: {addresses: [192.0.2.11/24]}}
"#;
    let project = project(manifest, &[(CLOUD_INIT_DISK, cloud_init), (IGNITION_DISK, ignition)]);
    let look = r#"echo $(hostname): boots $(journalctl -q --list-boots | wc -l), $(grep -o 'intel_iommu.*a,b' /proc/cmdline)
        [ ! -e /var/lib/reached-with ] || grep -q intel_iommu /var/lib/reached-with || echo reached before the reboot
        ip -d link show nodes | grep -o 'nodes@uplink\|802.1Q id 30' | xargs; ip route show 203.0.113.0/24
        ip link set "$(cat /sys/class/net/uplink/bonding/active_slave)" down
        for to in 192.0.2.10 192.0.2.11; do until ping -qc1 -W10 $to >/dev/null; do sleep 1; done; done
        echo $(hostname) reaches both by its second card; swc-boot verify"#;
    let flatcar = format!("flatcar={}", up(IGNITION_DISK));
    let ran =
        try_as_nobody(&project, &["--image", &up(CLOUD_INIT_DISK), "--image", &flatcar, "--run", look], "").exits(0);
    assert_eq!(
        ran.stdout.matches("| nodes@uplink 802.1Q id 30\n  | 203.0.113.0/24 via 192.0.2.2 dev nodes").count(),
        2
    );
    ran.says("| netplan: boots 2, intel_iommu=on swc.test=a,b\n  | reached before the reboot\n")
        .says("| networkd: boots 1,\n")
        .says("| netplan reaches both")
        .says("| networkd reaches both");
}
