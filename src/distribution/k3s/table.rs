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
