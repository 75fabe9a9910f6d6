//! Rules over raw kubelet settings, which every distribution takes as a KubeletConfiguration.

use serde_json::Value;

use crate::diagnostic::{Report, suggest};
use crate::distribution::flags::is_duration;
use crate::profile::Version;
use crate::source::Tree;
use crate::source::codes::VALUE_INVALID;
use crate::syntax::Text;

crate::diagnostic::codes! {
    KUBELET_KEY_UNKNOWN = Warning "kubelet-key-unknown",
        "A KubeletConfiguration has no such field, so the kubelet would skip it. Fields are not spelt as flags are.";
}

/// What a field holds. The kubelet does not start with anything else.
#[derive(Clone, Copy)]
enum Kind {
    Switch,
    Integer,
    Number,
    Duration,
    Text,
    List,
    Map,
    MapOfText,
    MapOfSwitches,
}

const FIELDS: [(Kind, &str); 9] = [
    (
        Kind::Switch,
        "enableServer rotateCertificates serverTLSBootstrap enableDebuggingHandlers enableContentionProfiling \
         enableProfilingHandler enableDebugFlagsHandler enableSystemLogHandler enableSystemLogQuery \
         singleProcessOOMKill serializeImagePulls enableControllerAttachDetach localStorageCapacityIsolation \
         cgroupsPerQOS failCgroupV1 cpuCFSQuota failSwapOn runOnce mergeDefaultEvictionSettings protectKernelDefaults \
         makeIPTablesUtilChains kernelMemcgNotification seccompDefault registerNode",
    ),
    (
        Kind::Integer,
        "port readOnlyPort healthzPort registryPullQPS registryBurst eventRecordQPS eventBurst kubeAPIQPS kubeAPIBurst \
         oomScoreAdj nodeStatusMaxImages nodeLeaseDurationSeconds imageGCHighThresholdPercent \
         imageGCLowThresholdPercent maxParallelImagePulls maxPods podsPerCore podPidsLimit maxOpenFiles \
         evictionMaxPodGracePeriod iptablesMasqueradeBit iptablesDropBit containerLogMaxFiles containerLogMaxWorkers",
    ),
    (Kind::Number, "memoryThrottlingFactor"),
    (
        Kind::Duration,
        "syncFrequency fileCheckFrequency httpCheckFrequency streamingConnectionIdleTimeout nodeStatusUpdateFrequency \
         nodeStatusReportFrequency imageMinimumGCAge imageMaximumGCAge volumeStatsAggPeriod cpuManagerReconcilePeriod \
         cpuCFSQuotaPeriod runtimeRequestTimeout evictionPressureTransitionPeriod containerLogMonitorInterval \
         shutdownGracePeriod shutdownGracePeriodCriticalPods",
    ),
    (
        Kind::Text,
        "apiVersion kind address healthzBindAddress tlsCertFile tlsPrivateKeyFile tlsMinVersion staticPodPath \
         staticPodURL podLogsDir contentType clusterDomain resolvConf imagePullCredentialsVerificationPolicy \
         volumePluginDir kubeletCgroups systemCgroups cgroupRoot cgroupDriver cpuManagerPolicy memoryManagerPolicy \
         topologyManagerPolicy topologyManagerScope reservedSystemCPUs systemReservedCgroup kubeReservedCgroup \
         containerRuntimeEndpoint imageServiceEndpoint hairpinMode podCIDR containerLogMaxSize \
         configMapAndSecretChangeDetectionStrategy showHiddenMetricsForVersion providerID memoryReservationPolicy",
    ),
    (
        Kind::List,
        "tlsCipherSuites clusterDNS preloadedImagesVerificationAllowlist reservedMemory enforceNodeAllocatable \
         allowedUnsafeSysctls shutdownGracePeriodByPodPriority registerWithTaints tlsCurvePreferences",
    ),
    (
        Kind::Map,
        "authentication authorization staticPodURLHeader memorySwap logging tracing crashLoopBackOff userNamespaces",
    ),
    (
        Kind::MapOfText,
        "cpuManagerPolicyOptions topologyManagerPolicyOptions qosReserved systemReserved kubeReserved evictionHard \
         evictionSoft evictionSoftGracePeriod evictionMinimumReclaim",
    ),
    (Kind::MapOfSwitches, "featureGates"),
];

/// The minor version that brought each later field, by the tags of k8s.io/kubelet.
const ARRIVALS: [(u32, &str); 10] = [
    (23, "registerNode registerWithTaints shutdownGracePeriodByPodPriority"),
    (25, "localStorageCapacityIsolation tracing"),
    (26, "topologyManagerPolicyOptions"),
    (27, "containerRuntimeEndpoint enableSystemLogQuery imageServiceEndpoint maxParallelImagePulls"),
    (29, "imageMaximumGCAge"),
    (30, "containerLogMaxWorkers containerLogMonitorInterval podLogsDir"),
    (31, "failCgroupV1"),
    (32, "crashLoopBackOff singleProcessOOMKill"),
    (
        33,
        "imagePullCredentialsVerificationPolicy mergeDefaultEvictionSettings preloadedImagesVerificationAllowlist \
         userNamespaces",
    ),
    (36, "memoryReservationPolicy tlsCurvePreferences"),
];

/// The fields and feature gates that this version lacks.
pub fn check_version(settings: &Tree, version: &Version, report: &mut Report) {
    for entry in settings.entries().iter().filter(|entry| !entry.value.is_null()) {
        let key = entry.key.as_str().unwrap_or_default();
        let arrival = ARRIVALS.iter().find(|(_, names)| names.split(' ').any(|name| name == key));
        if let Some((minor, _)) = arrival.filter(|(minor, _)| version.minor < *minor) {
            let message = format!("the kubelet {version} has no setting `{key}`");
            report.add(KUBELET_KEY_UNKNOWN, entry.key.span, message, format!("remove it, or use 1.{minor} or later"));
        } else if key == "featureGates" {
            super::arguments::check_gates(&entry.value, version, report);
        }
    }
}

pub fn check(settings: &Tree, report: &mut Report) {
    let fields = || FIELDS.iter().flat_map(|(kind, names)| names.split(' ').map(|name| (name, *kind)));
    for entry in settings.entries().iter().filter(|entry| !entry.value.is_null()) {
        let key = entry.key.as_str().unwrap_or_default();
        if let Some((_, kind)) = fields().find(|(name, _)| *name == key) {
            value(key, kind, &entry.value, report);
        } else {
            let help = suggest(key, fields().map(|(name, _)| name), "see the KubeletConfiguration reference");
            report.add(KUBELET_KEY_UNKNOWN, entry.key.span, format!("the kubelet has no setting `{key}`"), help);
        }
    }
}

fn value(key: &str, kind: Kind, tree: &Tree, report: &mut Report) {
    let json = tree.to_json();
    let (fits, wanted) = match kind {
        Kind::Switch => (json.is_boolean(), "`true` or `false`, without quotes"),
        Kind::Integer => (json.is_i64(), "a whole number, without quotes"),
        Kind::Number => (json.is_number(), "a number, without quotes or final zeros"),
        Kind::Duration => (
            json.as_str().is_some_and(|text| is_duration(text) || Text::from(text).as_literal().is_none()),
            "a duration, such as `30s`, `5m` or `1h30m`",
        ),
        Kind::Text => (json.is_string(), "text, in quotes"),
        Kind::List => (json.is_array(), "a list"),
        Kind::Map | Kind::MapOfText | Kind::MapOfSwitches => (json.is_object(), "a map"),
    };
    if !fits && json != Value::Null {
        report.add(
            VALUE_INVALID,
            tree.span,
            format!("the kubelet cannot read this `{key}`"),
            format!("write {wanted}"),
        );
    }
    let inner = match kind {
        Kind::MapOfText => Kind::Text,
        Kind::MapOfSwitches => Kind::Switch,
        _ => return,
    };
    for entry in tree.entries() {
        value(key, inner, &entry.value, report);
    }
}
