//! The flags of k3s 1.36, by the role that takes them.

use crate::distribution::flags::{Flags, Kind, ONE_OFF, OWN_FILE};

pub const FLAGS: Flags = Flags {
    program: "k3s",
    roles: ["server", "agent"],
    both: &[
        (Kind::Address, "bind-address"),
        (Kind::Addresses, "node-external-ip node-ip"),
        (Kind::Labels, "node-label"),
        (Kind::List, "airgap-extra-registry kube-proxy-arg kubelet-arg node-external-dns node-internal-dns"),
        (Kind::Number, "v"),
        (Kind::Path, "data-dir"),
        (Kind::Port, "lb-server-port"),
        (Kind::Refused(OWN_FILE), "config"),
        (Kind::Secret, "token vpn-auth"),
        (
            Kind::Switch,
            "alsologtostderr debug disable-default-registry-endpoint docker enable-pprof nonroot-devices \
             prefer-bundled-bin protect-kernel-defaults rootless selinux with-node-id",
        ),
        (Kind::Taints, "node-taint"),
        (
            Kind::Text,
            "container-runtime-endpoint default-runtime flannel-cni-conf flannel-conf flannel-iface \
             image-credential-provider-bin-dir image-credential-provider-config image-service-endpoint log \
             node-name pause-image private-registry resolv-conf server snapshotter token-file vmodule vpn-auth-file",
        ),
    ],
    control_plane: &[
        (Kind::Address, "advertise-address apiserver-bind-address"),
        (Kind::Addresses, "cluster-dns"),
        (Kind::Choice(&["aescbc", "secretbox"]), "secrets-encryption-provider"),
        (Kind::Choice(&["agent", "cluster", "pod", "disabled"]), "egress-selector-mode"),
        (Kind::Choice(&["auto", "dns", "path"]), "etcd-s3-bucket-lookup-type"),
        (Kind::Choice(&["none", "vxlan", "host-gw", "wireguard-native"]), "flannel-backend"),
        (Kind::Duration, "etcd-s3-timeout etcd-snapshot-reconcile-interval"),
        (
            Kind::List,
            "cluster-cidr disable etcd-arg kube-apiserver-arg kube-cloud-controller-arg \
             kube-cloud-controller-manager-arg kube-controller-arg kube-controller-manager-arg kube-scheduler-arg \
             service-cidr tls-san",
        ),
        (Kind::Mode, "write-kubeconfig-mode"),
        (Kind::Number, "etcd-s3-retention etcd-snapshot-retention"),
        (Kind::Port, "advertise-port apiserver-port https-listen-port supervisor-port"),
        (Kind::Refused(ONE_OFF), "cluster-reset cluster-reset-restore-path"),
        (Kind::Secret, "agent-token etcd-s3-secret-key etcd-s3-session-token"),
        (
            Kind::Switch,
            "cluster-init disable-agent disable-apiserver disable-cloud-controller disable-controller-manager \
             disable-etcd disable-helm-controller disable-kube-proxy disable-network-policy disable-scheduler \
             embedded-registry etcd-disable-snapshots etcd-expose-metrics etcd-s3 etcd-s3-insecure \
             etcd-s3-skip-ssl-verify etcd-snapshot-compress flannel-external-ip flannel-ipv6-masq kine-tls \
             secrets-encryption supervisor-metrics tls-san-security",
        ),
        (
            Kind::Text,
            "agent-token-file cluster-domain datastore-cafile datastore-certfile datastore-endpoint \
             datastore-keyfile default-local-storage-path etcd-s3-access-key etcd-s3-bucket etcd-s3-config-secret \
             etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-proxy etcd-s3-region etcd-snapshot-dir \
             etcd-snapshot-name etcd-snapshot-schedule-cron helm-job-image service-node-port-range \
             servicelb-namespace system-default-registry write-kubeconfig write-kubeconfig-group",
        ),
    ],
    worker: &[(Kind::Switch, "disable-apiserver-lb")],
    decided_by: &[
        ("server", "kubernetes.endpoint"),
        ("cluster-init", "init"),
        ("token token-file agent-token agent-token-file", "kubernetes.join"),
        ("node-name with-node-id", "nodes"),
        ("cluster-cidr", "network.pods"),
        ("service-cidr", "network.services"),
        ("https-listen-port", "kubernetes.endpoint"),
    ],
};

/// The later flags, each with the version that k3s's main branch had when it arrived there. `agent:` marks one that
/// servers had before.
pub const ARRIVALS: [(&str, (u32, u32)); 23] = [
    ("egress-selector-mode", (24, 0)),
    ("enable-pprof flannel-cni-conf servicelb-namespace", (24, 1)),
    ("flannel-external-ip", (25, 3)),
    ("prefer-bundled-bin", (25, 4)),
    ("vpn-auth vpn-auth-file", (27, 2)),
    ("helm-job-image", (27, 3)),
    ("tls-san-security", (28, 1)),
    ("image-service-endpoint", (28, 2)),
    ("disable-apiserver-lb", (28, 3)),
    ("default-runtime", (28, 4)),
    ("disable-default-registry-endpoint embedded-registry", (29, 0)),
    ("kine-tls", (29, 3)),
    ("supervisor-metrics write-kubeconfig-group", (30, 1)),
    ("agent:bind-address agent:enable-pprof", (30, 1)),
    ("etcd-s3-config-secret etcd-s3-proxy", (30, 2)),
    ("node-external-dns node-internal-dns", (31, 0)),
    ("nonroot-devices", (31, 2)),
    ("apiserver-bind-address apiserver-port supervisor-port", (31, 3)),
    ("etcd-s3-session-token", (32, 1)),
    ("etcd-snapshot-reconcile-interval", (32, 2)),
    ("secrets-encryption-provider", (32, 3)),
    ("etcd-s3-bucket-lookup-type", (33, 0)),
    ("etcd-s3-retention", (33, 3)),
];

/// A server that differs from the cluster in one of these refuses to join.
pub const EQUAL_ON_SERVERS: [&str; 15] = [
    "cluster-cidr",
    "service-cidr",
    "cluster-dns",
    "cluster-domain",
    "flannel-backend",
    "flannel-ipv6-masq",
    "flannel-external-ip",
    "egress-selector-mode",
    "disable-cloud-controller",
    "disable-network-policy",
    "disable-helm-controller",
    "embedded-registry",
    "supervisor-metrics",
    "secrets-encryption",
    "secrets-encryption-provider",
];
