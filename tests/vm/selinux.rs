//! `os: rhel` under Debian's SELinux policy, enforcing, and with firewalld running as on Azure.

use std::net::TcpStream;
use std::time::Duration;

use swc_lab::vm::{self, Vm};
use swc_lab::{Carrier, HOST, Lab, Node, Project, Server, sha256, wait_within};

use crate::{compile, expect, image};

/// What Debian's policy denies its own programs and the test's agent, with no bundle at all.
const OF_THE_IMAGE: [&str; 6] = [
    "scontext=system_u:system_r:systemd_tmpfiles_t",
    "scontext=system_u:system_r:systemd_networkd_t",
    "scontext=system_u:system_r:syslogd_t",
    "scontext=system_u:system_r:firewalld_t",
    "scontext=system_u:system_r:dmesg_t",
    "path=\"/dev/ttyS1\"",
];

fn provisioned(lab: &Lab, project: &Project) -> Node {
    let node = image(lab);
    // The image has every package that the bundle asks for, but not as an RPM.
    node.write("/usr/local/bin/rpm", "#!/bin/sh\necho 0:1-1\n", 0o755);
    node.provision(Carrier::Tar, project.path("out/nodes/a"));
    node
}

fn is_open(node: &Node, port: u16) -> bool {
    TcpStream::connect_timeout(&(node.address(), port).into(), Duration::from_secs(5)).is_ok()
}

fn wait_until_open(node: &Node, port: u16) {
    wait_within(vm::LIMIT, "the port to open", || is_open(node, port).then_some(()).ok_or_else(String::new));
}

fn our_denials(machine: &Vm) -> Vec<String> {
    machine.denials().into_iter().filter(|line| !OF_THE_IMAGE.iter().any(|known| line.contains(known))).collect()
}

#[test]
#[ignore = "cargo xtask vm"]
fn a_download_a_service_a_firewall_and_updates_meet_no_denial() {
    let Some(lab) = vm::selinux_lab() else { return };
    let server = Server::http((HOST, 8080));
    let version = |port: u16, firewall: &str| {
        let program = format!("#!/bin/sh\nexec busybox httpd -f -p {port} -h /var/lib/app\n");
        let (url, sum) = (server.file(&format!("/app-{port}"), program.clone()), sha256(&program));
        compile(&format!(
            "nodes:
  a:
    os: rhel
    users: {{app: {{system: true}}}}
    downloads: {{/usr/local/bin/app: {{url: '{url}', sha256: {sum}}}}}
    files: {{/var/lib/app/index.html: {{content: '{port}', owner: app}}}}
    services: {{app: {{command: [/usr/local/bin/app], user: app}}}}
    firewall: {firewall}"
        ))
    };
    let first = "{inbound: drop, allow: {app: {ports: [8000]}}, tables: {inet site: 'chain a {}'}}";
    let node = provisioned(&lab, &version(8000, first));
    let mut machine = Vm::enforcing(&lab, &node);
    machine.start();
    machine.wait_for_console("verdict: ");
    machine.sh("swc-boot status --healthy --wait");
    expect(&machine, "getenforce; systemctl is-enabled firewalld || true", "Enforcing\ndisabled");
    assert!(machine.console().contains("Stopped firewalld.service"));
    let tables = "nft list tables 2>&1 | sort";
    expect(&machine, tables, "table inet site\ntable inet swc-firewall");
    wait_until_open(&node, 8000);

    for (port, firewall, left) in [
        (8001, "{inbound: drop, allow: {app: {ports: [8001]}}}", "table inet swc-firewall"),
        (8002, "{inbound: accept}", ""),
    ] {
        let bundle = version(port, firewall).bytes("out/nodes/a/bundle.tar.gz");
        let (sum, url) = (sha256(&bundle), server.file(&format!("/{port}.tar.gz"), bundle));
        // In a unit, its programs inherit nothing of the agent's.
        machine.sh(&format!("systemd-run --wait swc-boot apply {url} --sha256 {sum} --update"));
        machine.sh("swc-boot status --healthy --wait");
        expect(&machine, tables, left);
        wait_until_open(&node, port);
    }
    expect(&machine, "swc-boot verify 2>&1", "");
    expect(&machine, "restorecon -Rnv /etc/swc /etc/systemd/system /usr/local/bin /var/lib/app 2>&1 | cat", "");
    expect(&machine, "systemctl list-units --failed --no-legend", "");
    assert_eq!(our_denials(&machine), [""; 0]);

    // A denial would have been seen: nft may not read this under its own label.
    machine.run("echo >/run/a.nft; systemd-run --wait nft -f /run/a.nft").exits(1);
    assert!(our_denials(&machine).iter().any(|line| line.contains("a.nft")));
}

#[test]
#[ignore = "cargo xtask vm"]
fn firewalld_gives_way_to_a_cluster_unless_the_image_has_configured_it() {
    let Some(lab) = vm::selinux_lab() else { return };
    let project = compile(
        "kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
nodes: {a: {os: rhel, role: control-plane, addresses: [192.0.2.10]}}",
    );
    let node = provisioned(&lab, &project);
    node.write("/usr/local/bin/k3s", "#!/bin/sh\n[ \"$1\" = server ] && exec busybox httpd -f -p 6443\n", 0o755);
    let zone = "/etc/firewalld/zones/public.xml";
    node.write(zone, "<zone><port port=\"9100\" protocol=\"tcp\"/></zone>\n", 0o644);
    let mut machine = Vm::enforcing(&lab, &node);
    machine.start();
    machine.wait_for_console("main: done");
    machine.wait_for("ss -Hltn | grep :6443 && nft list ruleset | grep 'dport 9100'");
    expect(&machine, "systemctl is-active firewalld", "active");
    assert!(!is_open(&node, 6443));

    // As the first boot of an image whose zone is what an installer leaves.
    machine.sh(&format!("echo '<zone><service name=\"ssh\"/></zone>' >{zone}; rm -r /var/lib/swc"));
    machine.sh("systemctl restart swc-node-bootstrap");
    expect(&machine, "systemctl is-enabled firewalld || true", "disabled");
    wait_until_open(&node, 6443);
}
