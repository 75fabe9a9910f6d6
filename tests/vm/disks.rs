use std::fs;
use std::process::Command;

use swc_lab::{HOST, Run, Server, need, sha256, stand_in, vm, write_file};

use crate::{LAN, blank_disk, compile, expect, expect_complete, image, machine};

#[test]
#[ignore = "cargo xtask vm"]
fn the_homelab_example_boots_with_its_address_and_its_data_disk() {
    let Some(lab) = vm::lab() else { return };
    let k3s = fs::read(stand_in("stand-ins")).unwrap();
    let project = swc_lab::project!();
    let pinned = "76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17";
    project.copy_from("examples/homelab").replace("cluster.yaml", pinned, &sha256(&k3s));
    project.replace(
        "cluster.yaml",
        "  users:\n",
        "  files: {/var/lib/rancher/note: {content: on the data disk}}\n  users:\n",
    );
    project.compile(&[]);
    let server = Server::http((HOST, 8080));
    server.file("/k3s", k3s);
    server.folder("/downloads/", project.path("out/downloads"));

    // A stock image: even the executor is downloaded.
    let mut machine = machine(&lab, &lab.node_at("k3s-1", 11), &project);
    let disk = blank_disk(&lab, "data");
    machine.attach("data", &disk);
    for boot in 1..=2 {
        println!("\n  boot {boot}");
        machine.boot();
        machine.wait_for("systemctl is-active k3s");
        expect_complete(&machine);
        expect(&machine, "hostname; ip -4 -br address show eth0 | xargs", "k3s-1\neth0 UP 192.0.2.11/24");
        expect(&machine, "ip route show default | xargs", "default via 192.0.2.1 dev eth0 proto static");
        expect(&machine, "resolvectl dns eth0", "Link 2 (eth0): 192.0.2.1");
        expect(
            &machine,
            "findmnt -no SOURCE,FSTYPE,OPTIONS -T /var/lib/rancher/note | xargs",
            "/dev/vdb ext4 rw,noatime",
        );
        expect(&machine, "systemctl show k3s -p After | grep -o var-lib-rancher.mount", "var-lib-rancher.mount");
        expect(&machine, "mount --bind / /mnt; ls -A /mnt/var/lib/rancher; umount /mnt", "");
        machine.assert_no_faults();
        machine.power_off();
        assert_eq!((server.hits("/k3s"), server.hits("/downloads/*")), (1, 1));
    }
    assert_eq!(Command::new("debugfs").args(["-R", "cat /note"]).arg(&disk).run().ok().trim_end(), "on the data disk");
}

#[test]
#[ignore = "cargo xtask vm"]
fn a_used_disk_keeps_its_files_and_a_missing_one_holds_back_only_its_users() {
    let Some(lab) = vm::lab() else { return };
    let project = compile(&format!(
        "nodes:
  a:
    interfaces: {{{LAN}}}
    mounts:
      /srv/old: {{device: /dev/disk/by-id/virtio-old}}
      /srv/old/new-xfs: {{device: /dev/disk/by-id/virtio-new, format: xfs}}
    files: {{/srv/old/new-xfs/note: {{content: new}}}}
    services: {{reader: {{command: [/usr/bin/tail, -f, /srv/old/new-xfs/note]}}}}"
    ));
    let (used, files) = (blank_disk(&lab, "old"), lab.scratch().join("files"));
    write_file(files.join("photos/one"), "first\n", 0o600);
    write_file(files.join("two"), "second\n", 0o644);
    Command::new("mkfs.ext4").args(["-q", "-L", "precious", "-d"]).arg(files).arg(&used).run().ok();
    let image = image(&lab);
    let impatient = "[Unit]\nJobRunningTimeoutSec=90\n";
    image.write(r"/usr/lib/systemd/system/dev-disk-by\x2did-virtio\x2dnew.device.d/lab.conf", impatient, 0o644);
    let mut machine = machine(&lab, &image, &project);
    machine.attach("old", &used);
    machine.attach("new", &blank_disk(&lab, "new"));
    machine.boot();
    expect_complete(&machine);
    expect(&machine, "cat /srv/old/photos/one /srv/old/two; findmnt -no LABEL /srv/old", "first\nsecond\nprecious");
    expect(&machine, "findmnt -no FSTYPE -T /srv/old/new-xfs/note; systemctl is-active reader", "xfs\nactive");
    machine.assert_no_faults();

    println!("  without the second disk");
    machine.power_off();
    machine.detach("new");
    machine.boot();
    expect(&machine, "systemctl is-active multi-user.target reader || true", "active\ninactive");
    expect(&machine, "cat /srv/old/two; ls -A /srv/old/new-xfs", "second");
}

/// Boots with a disk that `fill` has put something on, and expects a refusal that holds `reason`.
fn assert_refused(fill: &str, reason: &str) {
    let Some(lab) = vm::lab() else { return };
    let Some(()) = need::packages(&["fdisk"]) else { return };
    let project = compile(&format!(
        "nodes:
  a:
    interfaces: {{{LAN}}}
    mounts: {{/data: {{device: /dev/disk/by-id/virtio-data}}}}
    files: {{/data/note: {{content: never}}}}"
    ));
    let disk = blank_disk(&lab, "data");
    Command::new("sh").args(["-ec", fill]).arg(&disk).run().ok();
    let before = sha256(fs::read(&disk).unwrap());
    let mut machine = machine(&lab, &image(&lab), &project);
    machine.attach("data", &disk);
    machine.boot();
    let status = machine.run("swc-boot status --wait").exits(3).says("/dev/disk/by-id/virtio-data").says(reason);
    println!("\n{status}");
    machine.wait_for_console(reason);
    expect(
        &machine,
        "findmnt /data || test -e /data/note || echo nothing is mounted or written",
        "nothing is mounted or written",
    );
    machine.power_off();
    assert_eq!(sha256(fs::read(&disk).unwrap()), before);
    println!("  the disk's SHA-256 is still {before}");
}

#[test]
#[ignore = "cargo xtask vm"]
fn a_disk_with_another_filesystem_is_refused_and_unchanged() {
    // The kernel would mount this one as ext4.
    assert_refused(r#"mkfs.ext2 -q "$0""#, "ext2");
}

#[test]
#[ignore = "cargo xtask vm"]
fn a_disk_with_a_partition_table_is_refused_and_unchanged() {
    assert_refused(r#"printf 'label: gpt\n,\n' | sfdisk -q "$0""#, "partition table");
}
