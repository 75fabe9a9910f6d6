use swc_lab::{Carrier, HOST, Lab, Server, project, sha256};

use super::{RECORDER, boot_to_completion, bundle, provisioned, recorded};

const TOKEN: &str = "agent-token-value";
const PODMAN: &str = "Package: podman\nStatus: install ok installed\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n\n";

#[test]
fn the_example_boots_and_its_program_gets_exactly_what_the_manifest_says() {
    let Some(lab) = Lab::new() else { return };
    let server = Server::http((HOST, 8080));
    let project = project!();
    project.copy_from("examples/node-agent");
    project.replace("cluster.yaml", "https://files.example.org/node-agent", &server.file("/agent", RECORDER));
    project.replace(
        "cluster.yaml",
        "144b4c67734147d88bd50a1f3c750707976f3588870412d0ebbd2b5b4b10d48a",
        &sha256(RECORDER),
    );
    bundle(&project);

    for (name, carrier, interval, last) in
        [("host-1", Carrier::CloudInit, "15", Some("--apply")), ("host-2", Carrier::Ignition, "60", None)]
    {
        let mut node = provisioned(&lab, &project, name, carrier);
        // There is no mirror here, so the image has the package, and apt must then not be run at all.
        node.write("/var/lib/dpkg/status", PODMAN.to_owned() + &node.read("/var/lib/dpkg/status"), 0o644);
        node.write(
            "/etc/tmpfiles.d/provisioner.conf",
            format!("f /run/provisioner/agent-token 0600 - - - {TOKEN}\n"),
            0o644,
        );
        boot_to_completion(&mut node);

        let flags = [
            ["--chainfire-endpoint", "http://127.0.0.1:2379"],
            ["--cluster-namespace", "ultracloud"],
            ["--cluster-id", "prod 100% $HOME"],
            ["--node-id", name],
            ["--interval-secs", interval],
            ["--pid-dir", "/var/lib/node-agent/pids"],
        ];
        assert_eq!(recorded(&node, "agent", "arguments"), flags.into_iter().flatten().chain(last).collect::<Vec<_>>());
        assert!(recorded(&node, "agent", "environment").contains(&format!("AGENT_TOKEN={TOKEN}")));
        assert_eq!(node.sh("readlink /proc/$(systemctl show -P MainPID node-agent)/cwd"), "/var/lib/node-agent");
        assert_eq!(node.sh("stat -c %a /var/lib/node-agent/pids /etc/swc/node/services/node-agent.env"), "750\n600");
        assert_eq!(node.sh("hostname; systemctl is-active prune.timer"), format!("{name}\nactive"));
        assert!(!(node.console() + &node.journal("") + &node.sh("systemctl show node-agent")).contains(TOKEN));

        node.sh("rm -r /var/lib/node-agent");
        node.reboot();
        node.wait_for("systemctl is-active node-agent");
        assert_eq!(node.sh("stat -c %a /var/lib/node-agent/pids"), "750");
        node.assert_no_faults();
    }
    assert_eq!(server.hits("/agent"), 2);
}
