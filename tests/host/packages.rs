//! apt, against a signed repository that the test serves.

use swc_lab::{Carrier, HOST, Lab, Node, Project, Server, project, sha256};

use super::{bundle, provisioned};

/// Two versions of a package with a configuration file, signed by the key `right`.
const MAKE_REPOSITORY: &str = r#"
set -e
mkdir -p /srv/repo && cd /srv/repo
for version in 1.0-1 2.0-1; do
    mkdir -p /tmp/tool/DEBIAN /tmp/tool/etc
    printf 'Package: tool\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $version >/tmp/tool/DEBIAN/control
    echo /etc/tool.conf >/tmp/tool/DEBIAN/conffiles
    echo packaged >/tmp/tool/etc/tool.conf
    dpkg-deb -b /tmp/tool tool_$version.deb >/dev/null
    cat /tmp/tool/DEBIAN/control
    printf 'Filename: ./tool_%s.deb\nSize: %s\nSHA256: %s\n\n' $version $(stat -c %s tool_$version.deb) $(sha256sum <tool_$version.deb | cut -c-64)
done >Packages
printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) >Release
for key in right wrong; do
    gpg -q --batch --passphrase '' --quick-generate-key $key ed25519 sign never
    gpg --armor --export $key >$key.asc
    gpg -k --with-colons $key | awk -F: '$1 == "fpr" { printf "%s", $10 }' >$key.fingerprint
done
gpg --armor --export >both.asc
gpg -q --batch -u right --clearsign -o InRelease Release
gpgconf --kill all
"#;

const HOLD_LOCK: &str = "[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\n[Service]\nType=notify\nNotifyAccess=all\n\
    ExecStart=/usr/bin/python3 /opt/hold.py\n";
const HOLD_SCRIPT: &str = "import fcntl, signal, subprocess\nlock = open('/var/lib/dpkg/lock-frontend', 'w')\n\
    fcntl.lockf(lock, fcntl.LOCK_EX)\nsubprocess.run(['systemd-notify', '--ready'])\nsignal.pause()\n";

fn node_with_key(lab: &Lab, server: &Server, signer: &Node, name: &str, key: &str) -> (Project, Node) {
    let hash = sha256(signer.read(&format!("/srv/repo/{key}.asc")));
    node_with_pin(lab, server, name, key, &format!("keySha256: {hash}"))
}

fn node_with_pin(lab: &Lab, server: &Server, name: &str, key: &str, pin: &str) -> (Project, Node) {
    let url = server.url("/repo");
    let project = project!();
    bundle(project.write(
        "cluster.yaml",
        format!(
            "apiVersion: swc/v1
name: demo
nodes:
  {name}:
    repositories:
      tools: {{url: '{url}', keyUrl: '{url}/{key}.asc', {pin}}}
    packages: {{tool: '1.0'}}
    files: {{/etc/tool.conf: {{content: mine}}}}
"
        ),
    ));
    let node = provisioned(lab, &project, name, Carrier::CloudInit);
    node.offline("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*prox*").exits(0);
    (project, node)
}

#[test]
fn apt_waits_for_the_lock_holds_the_version_and_refuses_a_wrong_key() {
    let Some(image) = swc_lab::Image::with_packages(&["gpg-agent"]) else { return };
    let Some(lab) = Lab::with_image(image) else { return };
    let signer = lab.node("signer");
    signer.offline(MAKE_REPOSITORY).exits(0);
    let server = Server::http((HOST, 8080));
    server.folder("/repo", signer.path("/srv/repo"));

    let (_project, mut node) = node_with_key(&lab, &server, &signer, "good", "right");
    node.write("/opt/hold.py", HOLD_SCRIPT, 0o644);
    node.write("/etc/systemd/system/hold.service", HOLD_LOCK, 0o644);
    node.link("/etc/systemd/system/sysinit.target.wants/hold.service", "../hold.service");
    node.boot();
    node.wait_for("{ swc-boot status; true; } | grep -i lock");
    assert!(!node.run("dpkg -s tool").success());
    node.sh("systemctl stop hold.service; swc-boot status --wait");
    assert_eq!(
        node.sh("dpkg-query -Wf '${Version}\n' tool; apt-mark showhold; cat /etc/tool.conf"),
        "1.0-1\ntool\nmine"
    );
    node.sh("apt-get -y upgrade");
    assert_eq!(node.sh("dpkg-query -Wf '${Version}' tool"), "1.0-1");
    node.assert_no_faults();

    let (_project, mut node) = node_with_key(&lab, &server, &signer, "bad", "wrong");
    node.boot();
    node.wait_for("systemctl is-failed swc-node-bootstrap");
    let status = node.run("swc-boot status");
    assert!(!status.success() && status.output().contains("install packages"), "{}", status.output());
    assert!(status.output().contains("sign") && node.console().contains("sign"), "{}", status.output());
    assert!(!node.run("dpkg -s tool").success());

    // The server's file holds both keys, so only the fingerprint tells them apart.
    for (key, status) in [("right", 0), ("wrong", 3)] {
        let pin = format!("keyFingerprint: '{}'", signer.read(&format!("/srv/repo/{key}.fingerprint")));
        let (_project, mut node) = node_with_pin(&lab, &server, key, "both", &pin);
        node.boot();
        node.run("swc-boot status --wait").exits(status);
        assert_eq!(node.run("dpkg -s tool").success(), status == 0);
    }
}
