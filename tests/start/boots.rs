//! Starters, booted with no edit on roots that have no `swc-boot`.

use std::env::consts::ARCH;

use swc_lab::{Ca, Carrier, HOST, Lab, Node, Response, Server, executor, kube, need};

use crate::user::{RELEASE_FOLDER, RELEASE_PORT, User};

const EXECUTOR: &str = "/usr/local/bin/swc-boot";
const HEALTHY: &str = "swc-boot status --healthy --wait";

fn machine(lab: &Lab, user: &User, name: &str) -> Node {
    let node = lab.node(name);
    assert!(!node.exists(EXECUTOR));
    node.provision(Carrier::CloudInit, user.home.path(&format!("work/out/nodes/{name}")));
    node
}

#[test]
fn a_plain_host_becomes_healthy_and_lets_its_owner_in() {
    let Some(ssh) = need::program("ssh", "openssh-client") else { return };
    let Some(lab) = Lab::new() else { return };
    let user = User::with_real_executor();
    user.sh("rm ~/.ssh/*; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519").ok();
    let options =
        "-F none -i ~/.ssh/id_ed25519 -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null";
    user.program("ssh", &format!(r#"exec {} {options} "$@""#, ssh.display()));
    let look = user.start("--ssh-key ~/.ssh/id_ed25519.pub --worker 192.0.2.10").unwrap();

    let mut node = machine(&lab, &user, "host-1");
    node.remove("/etc/systemd/system/ssh.service");
    node.boot();
    node.wait_for(HEALTHY);
    user.sh(&look).exits(0).says("healthy");
    assert_eq!(node.read("/etc/motd"), "host-1 of work\n");
    node.assert_no_faults();
}

#[test]
fn a_cloud_host_takes_the_executor_of_the_release_and_refuses_a_changed_one() {
    let Some(()) = need::root() else { return };
    let user = User::with_release();
    let Some(lab) = Lab::new() else { return };
    user.start("--platform aws --worker 192.0.2.10,192.0.2.11");
    let server = Server::http((HOST, RELEASE_PORT));
    // GitHub sends each download on to another address.
    let stored = server.url("/storage");
    server
        .script(&format!("{RELEASE_FOLDER}/swc-boot-{ARCH}"), vec![Response::new(302, "").header("Location", &stored)]);
    let mut bytes = std::fs::read(executor!()).unwrap();
    server.file("/storage", &bytes);

    let mut node = machine(&lab, &user, "host-1");
    node.boot();
    node.wait_for(HEALTHY);
    node.assert_no_faults();
    assert_eq!(server.hits("/storage"), 1);

    *bytes.last_mut().unwrap() ^= 1;
    server.file("/storage", &bytes);
    let mut node = machine(&lab, &user, "host-2");
    node.boot();
    node.wait_for("systemctl is-failed swc-node-bootstrap");
    assert!(node.console().contains("does not have the pinned SHA-256"), "{}", node.console());
    assert!(!node.exists(EXECUTOR) && !node.exists(&format!("{EXECUTOR}.new")));
}

/// Packs the lab's programs as Kubernetes does. Its wrappers for nesting take the place of kubeadm and the kubelet.
const PACK_RELEASE: &str = r#"set -e; mkdir -p /srv/kubernetes/node/bin; cd /srv
cp /usr/bin/{kubeadm,kubectl,kubelet} kubernetes/node/bin
cp -r /usr/libexec/kubernetes kubernetes/node/real
sed -i s,/usr/libexec/kubernetes,/opt/kubernetes/node/real, kubernetes/node/bin/{kubeadm,kubelet}
tar -c kubernetes | gzip -1 >node.tar.gz; rm -r kubernetes"#;

const REMOVE_KUBERNETES: &str = "rm -r /usr/bin/{kubeadm,kubectl,kubelet} /usr/libexec/kubernetes \
    /usr/lib/systemd/system/kubelet.service{,.d/10-kubeadm.conf}";

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_kubeadm_cluster_installs_itself_from_the_release_archive() {
    const SITE: &str = "dl.k8s.io";
    let Some(programs) = kube::programs() else { return };
    let Some(lab) = kube::lab() else { return };
    let packer = lab.node_at("packer", 9);
    packer.offline(PACK_RELEASE).ok();
    // The test's server answers under the name that the starter's nodes ask for.
    let ca = Ca::new("lab");
    let server = Server::https_as((HOST, 443), &ca.server(&[SITE]));
    let go_arch = if ARCH == "aarch64" { "arm64" } else { "amd64" };
    let archive = format!("/v{}/kubernetes-node-linux-{go_arch}.tar.gz", kube::VERSION);
    server.script(&archive, vec![Response::file(packer.path("/srv/node.tar.gz"))]);

    let user = User::with_real_executor();
    user.home.write("ca.pem", &ca.certificate);
    user.program("curl", &format!(r#"exec /usr/bin/curl "$@" --resolve {SITE}:443:{HOST} --cacert ~/ca.pem"#));
    user.program("kubectl", &format!(r#"exec {}/kubectl "$@""#, programs.display()));
    let flags = "--distribution kubeadm --ssh-key ~/.ssh/id_ed25519.pub --control-plane 192.0.2.10 --worker 192.0.2.11";
    let look = user.start(flags).unwrap();

    let mut nodes = ["control-1", "worker-1"].map(|name| machine(&lab, &user, name));
    for node in &mut nodes {
        node.offline(REMOVE_KUBERNETES).ok();
        node.write("/etc/hosts", format!("{}{HOST} {SITE}\n", node.read("/etc/hosts")), 0o644);
        node.write("/etc/ssl/certs/ca-certificates.crt", &ca.certificate, 0o644);
        node.start();
    }
    for node in &nodes {
        node.wait_for("swc-boot status --healthy");
    }
    assert_eq!(user.sh(&look).ok().matches(" Ready ").count(), 2);
    kube::assert_healthy(&nodes[0], &[&nodes[0], &nodes[1]]);
    for node in &nodes {
        node.assert_no_faults();
    }
    assert_eq!(server.hits(&archive), 3, "once for the lock file, and once for each node");
}
