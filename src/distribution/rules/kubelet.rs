//! Rules over raw kubelet settings, which every distribution takes as a KubeletConfiguration.

use serde_json::Value;

use crate::diagnostic::{Report, suggest};
use crate::distribution::flags::is_duration;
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
         configMapAndSecretChangeDetectionStrategy showHiddenMetricsForVersion providerID",
    ),
    (
        Kind::List,
        "tlsCipherSuites clusterDNS preloadedImagesVerificationAllowlist reservedMemory enforceNodeAllocatable \
         allowedUnsafeSysctls shutdownGracePeriodByPodPriority registerWithTaints",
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
