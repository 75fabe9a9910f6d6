//! Container images made from installed programs, since a lab reaches no registry.

use std::env::consts::ARCH;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use swc_tools::process::Run;
use swc_tools::{cache, namespace};

use super::{POD_IMAGE, VERSION};
use crate::Image;
use crate::files::{make_folder, read_bytes, sha256, write_file};
use crate::image::chroot;

#[derive(Debug)]
struct Recipe {
    /// The last part of the image's name, and the program that Kubernetes runs from it.
    name: &'static str,
    /// Copied to `/usr/libexec` with their libraries. The Kubernetes programs are under `/mnt`.
    programs: &'static str,
    /// What `/usr/local/bin/NAME`, the entry point, does.
    script: &'static str,
}

const RECIPES: &[Recipe] = &[
    // Before an upgrade, kubeadm runs `pause -v` as a job.
    Recipe { name: "pause", programs: "", script: "[ $# = 0 ] || exit 0; trap exit TERM INT; sleep inf & wait" },
    Recipe { name: "busybox", programs: "", script: r#"exec "$@""# },
    Recipe { name: "kube-apiserver", programs: "/mnt/kube-apiserver", script: RUN },
    Recipe { name: "kube-controller-manager", programs: "/mnt/kube-controller-manager", script: RUN },
    Recipe { name: "kube-scheduler", programs: "/mnt/kube-scheduler", script: RUN },
    // kubeadm picks flags for etcd 3.6, and Debian's is 3.5.
    Recipe {
        name: "etcd",
        programs: "/usr/share/lab-etcd/usr/bin/etcd",
        script: r#"for arg; do
    shift
    case $arg in
    --feature-gates=InitialCorruptCheck=true) arg=--experimental-initial-corrupt-check=true ;;
    --watch-progress-notify-interval=*) arg=--experimental-${arg#--} ;;
    esac
    set -- "$@" "$arg"
done
exec /usr/libexec/etcd "$@""#,
    },
    // The conntrack table's size belongs to the shared kernel, and flags beside --config are ignored.
    Recipe {
        name: "kube-proxy",
        programs: "/mnt/kube-proxy /usr/sbin/nft",
        script: r#"sed 's/maxPerCore:.*/maxPerCore: 0/' /var/lib/kube-proxy/config.conf >/config.conf
exec /usr/libexec/kube-proxy "$@" --config=/config.conf"#,
    },
    // This CoreDNS is older than the "disable" lines in kubeadm's Corefile.
    Recipe {
        name: "coredns",
        programs: "/srv/coredns",
        script: "sed '/^ *disable /d' /etc/coredns/Corefile >/dev/shm/Corefile
exec /usr/libexec/coredns -conf /dev/shm/Corefile",
    },
];

const RUN: &str = r#"exec "/usr/libexec/${0##*/}" "$@""#;

/// Fills `/image` with busybox, `$programs` and their libraries. `ldd` calls Go's programs static, yet they need the loader.
const STAGE: &str = r#"set -e; mkdir -p /image/bin /image/usr/libexec; cp /usr/bin/busybox /image/bin
for name in $(busybox --list | grep -vx busybox); do ln -s busybox "/image/bin/$name"; done
[[ -z $programs ]] || cp $programs /image/usr/libexec
for library in $({ ldd $programs /bin/true 2>/dev/null || true; } | grep -oP '\s\K/\S+' | sort -u); do
    install -D "$library" "/image$library"
done
tar -C /image -cf /layer.tar .; rm -r /image"#;

/// Adds a layer with the images of `version` and, for the lab's own, with kubectl and the real kubeadm and kubelet.
pub(super) fn add(base: Image, version: &str, programs: &Path, coredns: &Path) -> Image {
    let recipe = format!("{:?} {version} {:?} {RECIPES:?} {STAGE}", base.names(), coredns.iter().nth_back(3));
    base.clone().layer("kubernetes", &recipe, |layer| {
        let places = [("kubectl", "bin"), ("kubeadm", "libexec/kubernetes"), ("kubelet", "libexec/kubernetes")];
        for (name, folder) in places.into_iter().filter(|_| version == VERSION) {
            write_file(layer.join("usr").join(folder).join(name), read_bytes(&programs.join(name)), 0o755);
        }
        namespace::private_mounts();
        let scratch = cache::folder().join("run");
        make_folder(&scratch);
        Command::new("mount").args(["-t", "tmpfs", "lab"]).arg(&scratch).run().ok();
        let root = base.mount(&scratch.join("upper"), &scratch);
        Command::new("mount").arg("--bind").arg(programs).arg(root.join("mnt")).run().ok();
        fs::copy(coredns, root.join("srv/coredns")).expect("copy CoreDNS");

        let list = format!("/mnt/kubeadm config images list --kubernetes-version {version}; echo {POD_IMAGE}");
        let tags = chroot(&root, &list).run().ok();
        let ending = if version == VERSION { String::new() } else { format!("-{version}") };
        for recipe in RECIPES {
            let tag = tags.lines().find(|tag| tag.contains(&format!("/{}:", recipe.name))).expect("kubeadm names it");
            pack(&root, recipe, tag, &layer.join(format!("usr/share/lab/images/{}{ending}.tar", recipe.name)));
        }
    })
}

/// Writes a one-layer archive that `ctr images import` reads.
fn pack(root: &Path, recipe: &Recipe, tag: &str, archive: &Path) {
    let entry_point = format!("/usr/local/bin/{}", recipe.name);
    write_file(root.join(format!("image{entry_point}")), format!("#!/bin/sh\n{}\n", recipe.script), 0o755);
    chroot(root, &format!("programs='{}'; {STAGE}", recipe.programs)).run().ok();
    let config = json!({
        "architecture": if ARCH == "aarch64" { "arm64" } else { "amd64" },
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", sha256(read_bytes(&root.join("layer.tar"))))]},
        "config": {"Env": ["PATH=/usr/local/bin:/usr/libexec:/bin"], "Entrypoint": [entry_point]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]);
    write_file(root.join("config.json"), config.to_string(), 0o644);
    write_file(root.join("manifest.json"), manifest.to_string(), 0o644);
    make_folder(archive.parent().expect("the archive is in a folder"));
    let members = ["config.json", "layer.tar", "manifest.json"];
    Command::new("tar").arg("-cf").arg(archive).args(members).current_dir(root).run().ok();
}
