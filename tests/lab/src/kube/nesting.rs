//! What lets Kubernetes run inside a container that has no cgroup controllers and may not change the kernel.

use crate::image::LayerFile;

pub(super) const FILES: &[LayerFile] = &[
    // Nothing answers there, but CoreDNS will not start without an upstream.
    ("etc/resolv.conf", 0o644, "nameserver 192.0.2.1\n"),
    ("usr/bin/kubeadm", 0o755, KUBEADM),
    ("usr/bin/kubelet", 0o755, KUBELET),
    ("usr/lib/lab/containerd-config", 0o755, CONTAINERD_CONFIG),
    ("usr/lib/lab/cover-sysctls", 0o755, COVER_SYSCTLS),
    ("usr/lib/lab/import-images", 0o755, IMPORT_IMAGES),
    ("usr/lib/systemd/system/containerd.service.d/zz-lab.conf", 0o644, CONTAINERD_DROP_IN),
    ("usr/lib/systemd/system/kubelet.service", 0o644, KUBELET_UNIT),
    ("usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf", 0o644, KUBEADM_DROP_IN),
    ("usr/lib/systemd/system/kubelet.service.d/zz-lab.conf", 0o644, KUBELET_DROP_IN),
];

const KUBEADM: &str = r#"#!/bin/sh
# SystemVerification wants cgroup controllers.
case ${1:-} in init | join | upgrade) set -- "$@" --ignore-preflight-errors=SystemVerification ;; esac
exec /usr/libexec/kubernetes/kubeadm "$@"
"#;

const KUBELET: &str = r#"#!/bin/bash
# The node may neither lower its OOM score nor raise its file limit. Flags win over the bundle's settings.
[[ ${1:-} != --version ]] || exec /usr/libexec/kubernetes/kubelet "$@"
exec /usr/libexec/kubernetes/kubelet "$@" \
    --cgroup-driver=cgroupfs --cgroups-per-qos=false --enforce-node-allocatable=none \
    --oom-score-adj=0 --max-open-files="$(ulimit -Hn)" --fail-swap-on=false
"#;

const CONTAINERD_CONFIG: &str = r#"#!/bin/bash
# The bundle's settings, less what a nested node cannot do. An import would replace the whole CRI section.
set -euo pipefail
mkdir -p /run/lab
containerd config dump | sed -E '/^imports /d
    s/(disable_cgroup|restrict_oom_score_adj|disable_apparmor) = .*/\1 = true/
    s/(SystemdCgroup) = .*/\1 = false/' >/run/lab/containerd.toml
"#;

const COVER_SYSCTLS: &str = r#"#!/bin/sh
# The kubelet insists on these values. They belong to the shared kernel, so plain files cover them for this node.
set -eu
mkdir -p /run/lab
for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    key=${pair%=*}
    file=/run/lab/${key##*/}
    [ ! -e "$file" ] || continue
    echo "${pair#*=}" >"$file"
    mount --bind "$file" "/proc/sys/$key"
done
ln -sf null /dev/kmsg
"#;

const IMPORT_IMAGES: &str = r#"#!/bin/sh
set -eu
for image in /usr/share/lab/images/*.tar; do
    mark=/var/lib/containerd/imported-${image##*/}
    [ -e "$mark" ] || { ctr -n k8s.io images import "$image" && touch "$mark"; }
done
"#;

const CONTAINERD_DROP_IN: &str = "[Service]
ExecStartPre=/usr/lib/lab/containerd-config
ExecStart=
ExecStart=/usr/bin/containerd --config /run/lab/containerd.toml
# There is no registry. Units that follow containerd wait for this too.
ExecStartPost=/usr/lib/lab/import-images
TimeoutStartSec=10min
";

const KUBELET_DROP_IN: &str = "[Service]\nExecStartPre=/usr/lib/lab/cover-sysctls\n";

/// Stands for the unit of the kubelet package.
const KUBELET_UNIT: &str = "[Unit]
Description=kubelet
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
";

/// Stands for the drop-in of the kubeadm package.
const KUBEADM_DROP_IN: &str = r"[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
    --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \
    $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
";
