use swc_lab::{Carrier, Lab};

use crate::bundled;

#[test]
fn systemd_accepts_any_mount_point_and_orders_its_users_after_it() {
    let Some(lab) = Lab::new() else { return };
    let project = bundled(
        r#"kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes:
  a:
    role: control-plane
    addresses: [192.0.2.10]
    mounts:
      /data: {device: /dev/disk/by-id/virtio-data, options: [noatime, nodev]}
      "/.odd/100% my-disk/é": {device: "/dev/disk/by-label/100%", format: xfs}
    files: {/data/settings: {content: x}}
    services:
      user: {command: [/usr/bin/tail, -f, /data/settings]}
      odd: {command: [/usr/bin/true], workingDirectory: "/.odd/100% my-disk/é"}
      bystander: {command: [/usr/bin/tail, -f, /database]}"#,
    );
    let mut node = lab.node("a");
    node.provision(Carrier::Tar, project.path("out/nodes/a"));
    assert!(!node.exists("/data/settings"), "the disk would hide what a carrier wrote");
    // A container has no disks, so nothing is applied: systemd only reads the units.
    node.link("/etc/systemd/system/swc-node-bootstrap.service", "/dev/null");
    node.install("/bin/true", "/usr/local/bin/k3s");
    node.install_executor("/bin/true");
    node.boot();
    node.assert_no_faults();

    let odd = node.sh("systemd-escape --path --suffix=mount '/.odd/100% my-disk/é'");
    let show = |unit: &str, property: &str| node.sh(&format!("systemctl show --value -p {property} -- '{unit}'"));
    assert_eq!([show(&odd, "Where"), show(&odd, "What")], ["/.odd/100% my-disk/é", "/dev/disk/by-label/100%"]);
    assert_eq!(show("data.mount", "Options"), "noatime,nodev");
    let needs = |unit: &str| ["data.mount", "x2ddisk"].map(|mount| show(unit, "Requires").contains(mount));
    assert_eq!(needs("user.service"), [true, false]);
    assert_eq!(needs("odd.service"), [false, true]);
    assert_eq!(needs("bystander.service"), [false, false]);
    assert_eq!(needs("k3s.service"), [true, true]);

    // Until the executor has looked at the device, a unit that needs it neither runs nor fails, nor mounts it.
    node.sh("systemctl start user.service");
    assert_eq!([show("user.service", "ActiveState"), show("data.mount", "ActiveState")], ["inactive", "inactive"]);
}

#[test]
fn only_the_units_that_start_pods_wait_for_every_disk() {
    let project = crate::project(
        r#"kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes:
  a:
    role: control-plane
    addresses: [192.0.2.10]
    mounts: {/data: {device: /dev/disk/by-id/virtio-data}}
    services:
      backup-k3s: {command: [/usr/bin/true]}
      by-flag: {command: [/usr/bin/true], flags: {dir=: /data/x}}
      by-value: {command: [/usr/bin/true], environment: {DIR: /data}}
      by-directive: {command: [/usr/bin/true], directives: {Service: {ReadWritePaths: /data}}}
      prepares: {command: [/usr/bin/true, /data], directives: {Unit: {Before: data.mount, DefaultDependencies: "no"}}}
    units:
      by-text.service: {content: "[Service]\nExecStart=/usr/bin/true \\\n  /data/x\n"}"#,
    );
    project.swc_gen(&["golden", "cluster.yaml", "trees"]).exits(0);
    let waits = |unit: &str| {
        project.path(&format!("trees/nodes/a/etc/systemd/system/{unit}.service.d/10-swc-mounts.conf")).exists()
    };
    assert_eq!(["k3s", "by-flag", "by-value", "by-directive", "by-text"].map(waits), [true; 5]);
    assert_eq!(["backup-k3s", "prepares"].map(waits), [false; 2]);
}

#[test]
fn a_label_names_a_file_system_that_is_awaited_and_never_made() {
    let project =
        crate::project("nodes: {a: {mounts: {/data: {device: LABEL=my data}, /fresh: {device: PARTLABEL=b}}}}");
    project.golden(&[]).ok();
    let unit = project.read("golden/nodes/a/etc/systemd/system/data.mount");
    assert!(unit.contains("What=/dev/disk/by-label/my\\x20data\n") && unit.contains("Type=auto\n"), "{unit}");
    let index = project.read("golden/nodes/a/INDEX");
    assert!(
        index.contains("prepare /dev/disk/by-partlabel/b") && !index.contains("prepare /dev/disk/by-label"),
        "{index}"
    );
}
