//! Trust, time, names and shares: in force on the first boot, watched by `verify`, and gone with their settings.

use swc_lab::{Ca, Carrier, HEAD, HOST, Image, Lab, Node, Project, Server, executor, project, sha256};

use crate::{boot_to_completion, bundle, provisioned};

const TOOL: &str = "#!/bin/sh\n";

fn update(node: &Node, project: &Project, manifest: &str) {
    bundle(project.write("cluster.yaml", manifest));
    node.write("/root/next.tar.gz", project.bytes("out/nodes/a/bundle.tar.gz"), 0o600);
    node.sh("swc-boot apply /root/next.tar.gz --update --patience 60");
    node.settle();
    assert_eq!(node.sh("swc-boot verify"), "");
}

#[test]
fn a_private_ca_serves_the_executor_the_stub_and_downloads() {
    let Some(lab) = Lab::new() else { return };
    let (site, later) = (Ca::new("site"), Ca::new("later"));
    let (server, second) = (Server::https((HOST, 8443), &site), Server::https((HOST, 9443), &later));
    let (url, later_url) = (server.file("/tool", TOOL), second.file("/tool", TOOL));
    let download = |path: &str, url: &str| format!("{path}: {{url: '{url}', sha256: {}}}", sha256(TOOL));
    let manifest = |settings: &str| {
        let delivery = format!("delivery: {{executor: download, baseUrl: '{}'}}", server.url("/swc"));
        format!(
            "{HEAD}{delivery}\nnodes: {{a: {{platform: aws, files: {{/etc/large: {{source: large}}}}, {settings}}}}}\n"
        )
    };
    let project = project!(manifest(&format!(
        "trust: {{site: {{source: site.pem}}}}, downloads: {{{}}}",
        download("/opt/a", &url)
    )));
    // As Windows saves it, and behind another.
    let both = format!("\u{feff}{}Bag Attributes\n{}", Ca::new("other").certificate, site.certificate);
    project.write("site.pem", both.replace('\n', "\r\n")).write("later.pem", &later.certificate);
    project.write("large", (0..1000_u32).map(|block| sha256(block.to_le_bytes())).collect::<String>());
    project.bundle(&["--executor", executor!().to_str().unwrap()]);
    server.folder("/swc/", project.path("out/downloads"));

    let mut node = lab.node("a");
    node.provision(Carrier::CloudInit, project.path("out/nodes/a"));
    node.boot();
    node.wait_for("test -e /var/lib/swc/done && test -e /opt/a");
    node.settle();
    node.assert_no_faults();
    let asked: Vec<String> = server.requests().into_iter().map(|request| request.path).collect();
    assert!(
        ["swc-boot-", "bundle.tar.gz"].iter().all(|name| asked.iter().any(|path| path.contains(name))),
        "{asked:?}"
    );

    let trusts = || [&url, &later_url].map(|url| node.run(&format!("curl -fsS {url}")).success());
    assert_eq!(trusts(), [true, false]);
    let settings =
        format!("trust: {{later: {{source: later.pem}}}}, downloads: {{{}}}", download("/opt/b", &later_url));
    update(&node, &project, &manifest(&settings));
    assert_eq!((trusts(), node.exists("/opt/b")), ([false, true], true));
    update(&node, &project, &manifest(""));
    assert_eq!(trusts(), [false, false]);
}

const SITE: &str = "nodes:
  a:
    addresses: [192.0.2.10]
    timezone: US/Eastern
    ntp: [192.0.2.1]
    hosts: {cluster: true, domain: site.example.org, entries: {127.0.0.1: [mirror.example.org]}}
    kernelArguments: [intel_iommu=on]
    mounts: {/srv/media: {device: '192.0.2.1:/media', options: [vers=4.2]}}
    files: {/srv/media/note: {content: on the share}}
  b: {addresses: [192.0.2.11, '2001:db8::11']}
";

/// The kernel is the host's, so this stands in for NFS. Its server is down at first.
const MOUNT_NFS: &str = "#!/bin/sh
[ -e /run/asked ] || { touch /run/asked; exit 32; }
echo \"$@\" >/run/asked
exec mount -t tmpfs share \"$2\"
";

#[test]
fn time_names_and_shares_come_and_go() {
    let Some(lab) = Image::with_packages(&["chrony"]).and_then(Lab::with_image) else { return };
    let project = project!(format!("{HEAD}{SITE}"));
    bundle(&project);
    let mut node = provisioned(&lab, &project, "a", Carrier::CloudInit);
    // With `-x`, chrony leaves the clock alone. The image's own servers are out of the lab's reach.
    node.write("/usr/lib/systemd/system/chrony.service.d/lab.conf", "[Unit]\nConditionCapability=\n", 0o644);
    node.write("/etc/default/chrony", "DAEMON_OPTS=-x\n", 0o644);
    node.write("/etc/chrony/chrony.conf", node.read("/etc/chrony/chrony.conf").replace("\npool ", "\n# pool "), 0o644);
    node.write("/etc/cloud/cloud.cfg.d/01_debian_cloud.cfg", "manage_etc_hosts: true\n", 0o644);
    node.write("/usr/sbin/mount.nfs", MOUNT_NFS, 0o755);
    let installed = "Package: nfs-common\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n\
                     Maintainer: none\nDescription: none\n\n";
    node.write("/var/lib/dpkg/status", node.read("/var/lib/dpkg/status") + installed, 0o644);
    node.boot();
    node.sh("swc-boot status --healthy --wait");
    assert!(node.sh("cat /run/asked").starts_with("192.0.2.1:/media /srv/media "));
    assert_eq!(node.sh("findmnt -no SOURCE -T /srv/media/note"), "share");

    // What the share held is gone with its stand-in.
    let lasting = SITE.replace("    files: {/srv/media/note: {content: on the share}}\n", "");
    let lasting = lasting.replace("    mounts: {/srv/media: {device: '192.0.2.1:/media', options: [vers=4.2]}}\n", "");
    update(&node, &project, &format!("{HEAD}{lasting}"));
    node.power_off();
    boot_to_completion(&mut node);
    assert_eq!(node.sh("date -d @0 +%H%Z; hostname -f; hostname -i"), "19EST\na.site.example.org\n192.0.2.10");
    let names = "getent ahostsv4 b mirror.example.org localhost | awk '/STREAM ./ { print $1 }' | xargs";
    assert_eq!(node.sh(names), "192.0.2.11 127.0.0.1 127.0.0.1");
    assert!(node.sh("chronyc -n sources").contains(" 192.0.2.1 "));

    node.sh("sed -i '/192.0.2.11/d' /etc/hosts; ln -sf /usr/share/zoneinfo/UTC /etc/localtime");
    node.sh("rm /etc/chrony/sources.d/swc.sources /etc/default/grub.d/zz-swc.cfg");
    node.run("swc-boot verify")
        .exits(1)
        .says("/etc/hosts")
        .says("/etc/localtime")
        .says("swc.sources")
        .says("zz-swc.cfg");

    update(&node, &project, &format!("{HEAD}{}", lasting.replace("ntp: [192.0.2.1]", "ntp: [192.0.2.2]")));
    assert!(node.sh("chronyc -n sources").contains(" 192.0.2.2 "));
    update(&node, &project, &format!("{HEAD}nodes: {{a: {{}}}}\n"));
    assert_eq!(node.sh("date -d @0 +%H; getent hosts b mirror.example.org || true; hostname -i"), "00\n127.0.1.1");
    assert!(!node.sh("chronyc -n sources").contains("192.0.2."));
    node.assert_no_faults();
}
