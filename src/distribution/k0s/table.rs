//! The flags of k0s 1.36, by the role that takes them.

use crate::distribution::flags::{Flags, Kind, ONE_OFF, OWN_FILE};

pub const FLAGS: Flags = Flags {
    program: "k0s",
    roles: ["controller", "worker"],
    both: &[
        (Kind::Choice(&["nft", "legacy", "auto"]), "iptables-mode"),
        (Kind::Labels, "labels"),
        (Kind::List, "logging"),
        (Kind::Path, "data-dir"),
        (Kind::Switch, "debug enable-cloud-provider ignore-pre-flight-checks verbose"),
        (Kind::Taints, "taints"),
        (
            Kind::Text,
            "cidr-range cri-socket debugListenOn kubelet-extra-args kubelet-root-dir profile status-socket \
             token-file",
        ),
    ],
    control_plane: &[
        (Kind::Duration, "api-server-stop-timeout k0s-cloud-provider-update-frequency"),
        (Kind::List, "disable-components feature-gates"),
        (Kind::Port, "k0s-cloud-provider-port"),
        (Kind::Refused(ONE_OFF), "init-only"),
        (Kind::Refused(OWN_FILE), "config"),
        (
            Kind::Switch,
            "enable-dynamic-config enable-k0s-cloud-provider enable-metrics-scraper enable-worker no-taints single",
        ),
        (Kind::Text, "kube-controller-manager-extra-args"),
    ],
    worker: &[],
    decided_by: &[("token-file", "kubernetes.join")],
};
