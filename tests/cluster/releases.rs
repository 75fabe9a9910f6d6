//! Releases of Kubernetes as the project publishes them, made from the lab's programs and its wrappers for nesting.

use std::process::Command;

use swc_lab::{HOST, Node, Project, Run, Server, kube, need, project};

/// Lays out `$VERSION`'s three packages from `$PROGRAMS`, and what the image at `$ROOT` has in their place.
const STAGE: &str = r#"
set -eu; rm -rf stage; mkdir -p "$VERSION" stage; cd stage
for name in kubeadm kubelet; do
    install -D "$ROOT/usr/bin/$name" $name/usr/bin/$name
    install -D "$PROGRAMS/$name" $name/usr/libexec/kubernetes/$name
done
install -D "$PROGRAMS/kubectl" kubectl/usr/bin/kubectl
units=usr/lib/systemd/system
install -Dm644 "$ROOT/$units/kubelet.service" kubelet/$units/kubelet.service
install -Dm644 "$ROOT/$units/kubelet.service.d/10-kubeadm.conf" kubeadm/$units/kubelet.service.d/10-kubeadm.conf
"#;

const ARCHIVE: &str = r#"
mkdir -p kubernetes/node/{bin,real}; mv kube*/usr/bin/* kubernetes/node/bin; mv kube*/usr/libexec/*/* kubernetes/node/real
sed -i s,/usr/libexec/kubernetes,/opt/kubernetes/node/real, kubernetes/node/bin/{kubeadm,kubelet}
tar -c kubernetes | gzip -1 >"../$VERSION/node.tar.gz"
"#;

/// As in the project's own, the kubelet depends on the CNI plugins, and no package restarts anything.
const REPOSITORY: &str = r#"
mkdir -p kubernetes-cni/opt/cni; cp -r "$ROOT/usr/lib/cni" kubernetes-cni/opt/cni/bin
for name in *; do
    mkdir $name/DEBIAN
    printf 'Package: %s\nVersion: %s-1.1\nArchitecture: all\nMaintainer: none\nDescription: none\n' $name "$VERSION" >$name/DEBIAN/control
    [ $name != kubelet ] || echo 'Depends: kubernetes-cni' >>$name/DEBIAN/control
    file=../$VERSION/$name.deb
    dpkg-deb -Znone -b $name "$file" >/dev/null
    cat $name/DEBIAN/control
    printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $name $(stat -c %s "$file") $(sha256sum <"$file" | cut -c-64)
done >"../$VERSION/Packages"
cd "../$VERSION"
printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) >Release
gpg -q --batch --clearsign -o InRelease Release
gpg --armor --export >Release.key
"#;

const RUNTIME: &str = r#"
set -eu; mkdir bin; cp "$ROOT"/usr/bin/{containerd,containerd-shim-runc-v2,ctr} bin; cp "$ROOT/usr/sbin/runc" .
tar -c bin | gzip -1 >containerd.tar.gz
"#;

/// Takes from the image what a release brings.
const WITHOUT_KUBERNETES: &str = "rm -r /usr/bin/{kubeadm,kubectl,kubelet} /usr/libexec/kubernetes \
    /usr/lib/systemd/system/kubelet.service{,.d/10-kubeadm.conf}; rm -f /etc/apt/sources.list{,.d/*} /etc/apt/apt.conf.d/*prox*";

/// The lab's own drop-in names the program too.
const WITHOUT_RUNTIME: &str = "dpkg --purge containerd runc && \
    sed -i s,/usr/bin/containerd,/opt/containerd/bin/containerd, /usr/lib/systemd/system/containerd.service.d/zz-lab.conf";

/// Serves each version in a folder of its name.
pub struct Releases {
    files: Project,
    pub server: Server,
}

impl Releases {
    /// The release archives, `containerd.tar.gz` and `runc`, none of which is left on `nodes`.
    pub fn archives(nodes: &[&Node]) -> Option<Self> {
        let releases = Self::new();
        releases.sh(RUNTIME, nodes[0], &[]);
        releases.publish(ARCHIVE, nodes)?;
        nodes.iter().for_each(|node| drop(node.offline(WITHOUT_RUNTIME).ok()));
        Some(releases)
    }

    /// Signed apt repositories, and the fingerprint of their key.
    pub fn repositories(nodes: &[&Node]) -> Option<(Self, String)> {
        need::packages(&["gpg", "gpg-agent"])?;
        let releases = Self::new();
        let make = "mkdir -m700 gnupg; gpg -q --batch --passphrase '' --quick-generate-key lab ed25519 sign 1y; \
            gpg -k --with-colons | awk -F: '$1 == \"fpr\" { print $10 }'";
        let fingerprint = releases.sh(make, nodes[0], &[]);
        releases.publish(REPOSITORY, nodes)?;
        Some((releases, fingerprint))
    }

    /// Gives the key a later end, and so other bytes. apt takes only a signature that is no older than that.
    pub fn extend_key(&self, fingerprint: &str, node: &Node) {
        let before = self.files.read(&format!("{}/Release.key", kube::OLDER));
        let extend = "gpg -q --batch --quick-set-expire $KEY 3y; gpg --armor --export | tee */Release.key; \
            for file in */Release; do gpg -q --batch --yes --clearsign -o ${file%/*}/InRelease $file; done";
        assert_ne!(self.sh(extend, node, &[("KEY", fingerprint)]), before.trim());
    }

    fn new() -> Self {
        let (files, server) = (project!(), Server::http((HOST, 8080)));
        server.folder("/", files.root());
        Self { files, server }
    }

    fn publish(&self, script: &str, nodes: &[&Node]) -> Option<()> {
        for version in [kube::OLDER, kube::VERSION] {
            let programs = kube::programs_of(version)?;
            self.sh(&format!("{STAGE}{script}"), nodes[0], &[("VERSION", version), ("PROGRAMS", programs.to_str()?)]);
        }
        nodes.iter().for_each(|node| drop(node.offline(WITHOUT_KUBERNETES).ok()));
        Some(())
    }

    fn sh(&self, script: &str, node: &Node, variables: &[(&str, &str)]) -> String {
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("trap 'gpgconf --kill all 2>/dev/null || :' EXIT; {script}")]);
        bash.env("ROOT", node.root()).env("GNUPGHOME", self.files.path("gnupg")).envs(variables.iter().copied());
        bash.current_dir(self.files.root()).run().ok().trim().to_owned()
    }
}
