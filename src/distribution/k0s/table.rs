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

/// The later flags and fields, each with the first version that has it, by k0s's tags.
pub const ARRIVALS: [(&str, (u32, u32)); 8] = [
    ("spec.network.kuberouter.extraArgs", (29, 0)),
    ("spec.network.controlPlaneLoadBalancing", (30, 0)),
    ("spec.api.onlyBindToAddress spec.network.kubeProxy.extraArgs spec.network.kubeProxy.nftables", (31, 0)),
    ("kubelet-root-dir", (31, 8)),
    ("spec.api.ca spec.storage.etcd.ca", (33, 0)),
    (
        "feature-gates spec.api.rawArgs spec.controllerManager.rawArgs spec.scheduler.rawArgs spec.images.windows \
         spec.storage.etcd.rawArgs spec.network.kubeProxy.rawArgs spec.network.kuberouter.rawArgs \
         spec.network.primaryAddressFamily",
        (34, 0),
    ),
    ("spec.storage.kine.extraArgs spec.storage.kine.rawArgs", (35, 0)),
    (
        "api-server-stop-timeout spec.metricsServer spec.network.coreDNS spec.network.calico.patches \
         spec.network.kubeProxy.healthzBindAddress spec.network.kubeProxy.patches spec.network.kuberouter.patches \
         spec.network.nodeLocalLoadBalancing.traefik",
        (36, 0),
    ),
];
