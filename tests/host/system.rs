use std::process::Command;

use swc_lab::{Carrier, HOST, Lab, Run, Server, project, sha256};

use super::{boot_to_completion, bundle, provisioned};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org";

const MANIFEST: &str = r#"
apiVersion: swc/v1
name: demo
defaults:
  users:
    ops: {sudo: true, groups: builders, sshKeys: "${{ vars.key }}"}
    app: {system: true}
  environment: {SITE: east, GREETING: hello there}
  sysctls: {net.ipv4.tcp_keepalive_time: 321}
  swap: false
  directories:
    /run/app: {owner: app, mode: 750}
  files:
    /home/ops/.vimrc: {content: set number, owner: ops, group: ops}
  links: {/usr/local/bin/tool: /opt/tool/bin/tool}
  downloads:
    /opt/tool: {url: "${{ vars.url }}", sha256: "${{ vars.hash }}", unpack: {strip: 1}}
  run:
    count: {command: [sh, -c, 'echo ran >>/var/lib/count; ! systemctl -q is-active tick.timer']}
    flaky: {command: [sh, -c, 'test -e /var/lib/tried || ! touch /var/lib/tried'], retries: 1}
    late: {command: [sh, -c, 'systemctl is-enabled tick.timer >>/var/lib/count'], stage: after-units}
  services:
    whoami: {command: [sleep, infinity], user: app}
  units:
    tick.service: {content: "[Service]\nType=oneshot\nExecStart=/usr/bin/true\n"}
    tick.timer: {content: "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n"}
    noisy.service: {masked: true}
    quiet.service: {enabled: false}
    tuned.service: {dropIns: {10-tune.conf: "[Service]\nEnvironment=TUNED=yes\n"}}
    farewell.service: {content: "[Service]\nType=oneshot\nExecStart=/usr/bin/touch /run/too-early\n[Install]\nWantedBy=sleep.target\n"}
  provided: {units: [noisy.service, quiet.service, tuned.service]}
nodes: {a: {}, b: {}}
"#;

#[test]
fn users_units_commands_and_system_files_hold_over_two_boots() {
    let Some(lab) = Lab::new() else { return };
    let project = project!();
    swc_lab::write_file(project.path("tool-1.0/bin/tool"), "#!/bin/sh\necho tool\n", 0o755);
    Command::new("tar").current_dir(project.root()).args(["-czf", "tool.tgz", "tool-1.0"]).run().ok();
    let server = Server::http((HOST, 8080));
    let (url, hash) = (server.file("/tool.tgz", project.bytes("tool.tgz")), sha256(project.bytes("tool.tgz")));
    bundle(project.write("cluster.yaml", format!("{MANIFEST}vars: {{key: {KEY}, url: '{url}', hash: '{hash}'}}\n")));

    for (name, carrier) in [("a", Carrier::CloudInit), ("b", Carrier::Ignition)] {
        let mut node = provisioned(&lab, &project, name, carrier);
        node.write("/etc/environment", "# kept\nLANG=C\nSITE=old\nexport SITE=older\n", 0o644);
        node.write(
            "/etc/fstab",
            "/swapfile\tnone\tswap\tsw\t0\t0\n/swap2 none swap sw 0 0\ntmpfs /mnt/swap tmpfs noauto 0 0\n",
            0o644,
        );
        for unit in ["noisy", "quiet", "tuned"] {
            let path = format!("/usr/lib/systemd/system/{unit}.service");
            node.write(
                &path,
                "[Service]\nExecStart=/usr/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n",
                0o644,
            );
            node.link(&format!("/etc/systemd/system/multi-user.target.wants/{unit}.service"), &path);
        }
        boot_to_completion(&mut node);
        for _ in 0..2 {
            assert_eq!(node.sh("cat ~ops/.ssh/authorized_keys"), KEY);
            assert_eq!(
                node.sh("stat -c '%U %a' ~ops/.ssh ~ops/.ssh/authorized_keys ~ops/.vimrc"),
                "ops 700\nops 600\nops 644"
            );
            assert_eq!(node.sh("su ops -c 'sudo -n id -u; id -Gn'; stat -c %U ~ops"), "0\nops builders\nops");
            assert_eq!(node.run("systemctl is-active tick.timer noisy quiet").stdout, "active\ninactive\ninactive\n");
            assert!(!node.run("systemctl start noisy").success() && !node.run("test -e /run/too-early").success());
            node.sh("grep -qz TUNED=yes /proc/$(systemctl show -P MainPID tuned)/environ");
            assert_eq!(
                node.sh("ps -o user= $(systemctl show -P MainPID whoami); stat -c '%U %a' /run/app"),
                "app\napp 750"
            );
            assert_eq!(node.read("/var/lib/count"), "ran\nenabled\n");
            assert_eq!(node.read("/etc/environment"), "# kept\nLANG=C\nSITE=east\nGREETING=\"hello there\"\n");
            assert_eq!(node.sh("grep -v '^#' /etc/fstab"), "tmpfs /mnt/swap tmpfs noauto 0 0");
            assert_eq!(node.sh("sysctl -n net.ipv4.tcp_keepalive_time; tool; swc-boot verify"), "321\ntool");
            node.reboot();
            node.settle();
            node.assert_no_faults();
        }
    }
    assert_eq!(server.hits("/tool.tgz"), 2);
}

#[test]
fn downloads_commands_and_services_use_the_proxy() {
    let Some(lab) = Lab::new() else { return };
    let proxy = Server::http((HOST, 3128));
    // A proxy is asked for the whole URL, and this name resolves nowhere.
    proxy.file("http://files.invalid/app", "app");
    let project = project!();
    let manifest = format!(
        "apiVersion: swc/v1
name: demo
nodes:
  a:
    proxy: {{http: '{}'}}
    downloads: {{/opt/app: {{url: 'http://files.invalid/app', sha256: {}}}}}
    run: {{see: {{command: [sh, -c, 'echo $https_proxy >/opt/seen']}}}}
    services: {{app: {{command: [sleep, infinity]}}}}
",
        proxy.url(""),
        sha256("app")
    );
    bundle(project.write("cluster.yaml", manifest));
    let mut node = provisioned(&lab, &project, "a", Carrier::CloudInit);
    boot_to_completion(&mut node);
    assert_eq!([node.read("/opt/app"), node.sh("cat /opt/seen")], ["app".to_owned(), proxy.url("")]);
    node.sh("grep -qz '^HTTP_PROXY=http://192.0.2.1:3128' /proc/$(systemctl show -P MainPID app)/environ");
}
