//! Starters, booted with no edit on roots that have no `swc-boot`.

use std::env::consts::ARCH;
use std::time::Duration;

use swc_lab::{Ca, Carrier, HOST, Lab, Node, Response, Server, executor, kube, need, sha256, wait_within};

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

/// A cluster on a busy machine takes longer than the usual wait.
fn wait_until_healthy(node: &Node) {
    wait_within(Duration::from_secs(900), &format!("{} to be healthy", node.name()), || {
        let status = node.run("swc-boot status --healthy");
        if status.success() { Ok(()) } else { Err(status.output()) }
    });
}

/// Packs the lab's programs as Kubernetes does. Its wrappers for nesting take the place of kubeadm and the kubelet.
const PACK_RELEASE: &str = r#"set -e; mkdir -p /srv/kubernetes/node/bin; cd /srv
cp /usr/bin/{kubeadm,kubectl,kubelet} kubernetes/node/bin
cp -r /usr/libexec/kubernetes kubernetes/node/real
sed -i s,/usr/libexec/kubernetes,/opt/kubernetes/node/real, kubernetes/node/bin/{kubeadm,kubelet}
tar -c kubernetes | gzip -1 >node.tar.gz; rm -r kubernetes"#;

/// Makes a repository of Debian's containerd package, from what that installed.
const PACK_CONTAINERD: &str = r#"set -e; mkdir -p /srv/apt /tmp/package/DEBIAN; cd /tmp/package
dpkg -L containerd | tar -c --no-recursion --ignore-failed-read -T - 2>/dev/null | tar -x
for file in /var/lib/dpkg/info/containerd.*; do cp "$file" "DEBIAN/${file##*.}"; done; rm DEBIAN/list
dpkg -s containerd | sed '/^Status:/d; /^Conffiles:/d; /^ \//d; /^$/d' >DEBIAN/control
dpkg-deb -Znone -b . /srv/apt/containerd.deb; cd /srv/apt
printf '%s\nFilename: ./containerd.deb\nSize: %s\nSHA256: %s\n' "$(cat /tmp/package/DEBIAN/control)" \
    "$(stat -c %s containerd.deb)" "$(sha256sum <containerd.deb | cut -c-64)" >Packages"#;

const REMOVE_CONTAINERD: &str = "dpkg --purge containerd && rm -f /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*prox*";

const REMOVE_KUBERNETES: &str = "rm -r /usr/bin/{kubeadm,kubectl,kubelet} /usr/libexec/kubernetes \
    /usr/lib/systemd/system/kubelet.service{,.d/10-kubeadm.conf}";

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_kubeadm_cluster_installs_containerd_and_the_release_archive() {
    const SITE: &str = "dl.k8s.io";
    let Some(programs) = kube::programs() else { return };
    let Some(lab) = kube::lab() else { return };
    let packer = lab.node_at("packer", 9);
    packer.offline(&format!("{PACK_RELEASE}; {PACK_CONTAINERD}")).ok();
    let mirror = Server::http((HOST, 8080));
    mirror.folder("/", packer.path("/srv/apt"));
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
        node.offline(&format!("{REMOVE_KUBERNETES} && {REMOVE_CONTAINERD}")).ok();
        node.write("/etc/apt/sources.list", format!("deb [trusted=yes] {} ./\n", mirror.url("")), 0o644);
        node.write("/etc/hosts", format!("{}{HOST} {SITE}\n", node.read("/etc/hosts")), 0o644);
        node.write("/etc/ssl/certs/ca-certificates.crt", &ca.certificate, 0o644);
        node.start();
    }
    for node in &nodes {
        wait_until_healthy(node);
    }
    assert_eq!(user.sh(&look).ok().matches(" Ready ").count(), 2);
    kube::assert_healthy(&nodes[0], &[&nodes[0], &nodes[1]]);
    for node in &nodes {
        node.assert_no_faults();
    }
    assert_eq!(server.hits(&archive), 3, "once for the lock file, and once for each node");
    assert_eq!(mirror.requests().iter().filter(|request| request.path.ends_with(".deb")).count(), 2);
}

/// One node that fetches nothing, with the drop-in of the guide to images. No pod starts without the image `pause`.
const BAKED: &str = "apiVersion: swc/v1
name: baked
delivery: {executor: image}
kubernetes: {distribution: kubeadm, version: VERSION, install: image, download: PROGRAMS}
nodes:
  control-1: {role: control-plane, addresses: [192.0.2.10], imageArchives: {pause: PAUSE}}
";

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_baked_image_holds_the_programs_and_container_images_that_a_cluster_needs() {
    const PAUSE: &str = "/usr/share/lab/images/pause.tar";
    let Some(lab) = kube::lab() else { return };
    let mut node = lab.node("control-1");
    node.offline(&format!("{PACK_RELEASE}; {REMOVE_KUBERNETES}; mv {PAUSE} /srv")).ok();
    let server = Server::http((HOST, 8080));
    server.folder("/", node.path("/srv"));
    let pin = |name: &str| {
        let hash = sha256(std::fs::read(node.path("/srv").join(name)).unwrap());
        format!("{{url: '{}', sha256: {hash}}}", server.url(&format!("/{name}")))
    };
    let manifest = BAKED.replace("VERSION", kube::VERSION).replace("PROGRAMS", &pin("node.tar.gz"));
    let user = User::with_real_executor();
    user.home.write("work/cluster.yaml", manifest.replace("PAUSE", &pin("pause.tar")));
    user.sh("swc-gen image --node control-1 && swc-gen secrets && swc-gen bundle").ok();

    node.write("/root/image.tar.gz", user.home.bytes("work/out/images/control-1/bundle.tar.gz"), 0o600);
    node.offline("cd /root && tar -xzf image.tar.gz -C / usr/local/bin/swc-boot && swc-boot bake image.tar.gz").ok();
    node.offline("rm /srv/*.tar* && swc-boot seal").ok();
    node.provision(Carrier::CloudInit, user.home.path("work/out/nodes/control-1"));
    node.start();
    wait_until_healthy(&node);
    node.assert_no_faults();
    assert_eq!(server.requests().len(), 2, "only the bake fetches");
}
