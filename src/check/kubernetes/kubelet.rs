//! Rules over raw kubelet settings, which every distribution takes as a KubeletConfiguration.

use crate::diagnostic::{Report, suggest};
use crate::resolve::Node;

crate::diagnostic::codes! {
    KUBELET_KEY_UNKNOWN = Warning "kubelet-key-unknown",
        "A KubeletConfiguration has no such field, so the kubelet would skip it. Fields are not spelt as flags are.";
}

const FIELDS: &str = "apiVersion kind address port readOnlyPort healthzPort healthzBindAddress enableServer \
    authentication authorization tlsCertFile tlsPrivateKeyFile tlsCipherSuites tlsMinVersion rotateCertificates \
    serverTLSBootstrap staticPodPath staticPodURL staticPodURLHeader podLogsDir syncFrequency fileCheckFrequency \
    httpCheckFrequency registryPullQPS registryBurst eventRecordQPS eventBurst kubeAPIQPS kubeAPIBurst contentType \
    enableDebuggingHandlers enableContentionProfiling enableProfilingHandler enableDebugFlagsHandler \
    enableSystemLogHandler enableSystemLogQuery oomScoreAdj singleProcessOOMKill clusterDomain clusterDNS resolvConf \
    streamingConnectionIdleTimeout nodeStatusUpdateFrequency nodeStatusReportFrequency nodeStatusMaxImages \
    nodeLeaseDurationSeconds imageMinimumGCAge imageMaximumGCAge imageGCHighThresholdPercent \
    imageGCLowThresholdPercent serializeImagePulls maxParallelImagePulls imagePullCredentialsVerificationPolicy \
    preloadedImagesVerificationAllowlist volumeStatsAggPeriod volumePluginDir enableControllerAttachDetach \
    localStorageCapacityIsolation kubeletCgroups systemCgroups cgroupRoot cgroupsPerQOS cgroupDriver failCgroupV1 \
    cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod cpuCFSQuota cpuCFSQuotaPeriod \
    memoryManagerPolicy memorySwap memoryThrottlingFactor failSwapOn topologyManagerPolicy topologyManagerScope \
    topologyManagerPolicyOptions qosReserved systemReserved kubeReserved reservedSystemCPUs reservedMemory \
    systemReservedCgroup kubeReservedCgroup enforceNodeAllocatable runtimeRequestTimeout containerRuntimeEndpoint \
    imageServiceEndpoint hairpinMode maxPods podsPerCore podCIDR podPidsLimit runOnce maxOpenFiles evictionHard \
    evictionSoft evictionSoftGracePeriod evictionPressureTransitionPeriod evictionMaxPodGracePeriod \
    evictionMinimumReclaim mergeDefaultEvictionSettings protectKernelDefaults makeIPTablesUtilChains \
    iptablesMasqueradeBit iptablesDropBit featureGates containerLogMaxSize containerLogMaxFiles \
    containerLogMaxWorkers containerLogMonitorInterval configMapAndSecretChangeDetectionStrategy \
    showHiddenMetricsForVersion allowedUnsafeSysctls providerID kernelMemcgNotification logging tracing \
    shutdownGracePeriod shutdownGracePeriodCriticalPods shutdownGracePeriodByPodPriority crashLoopBackOff \
    seccompDefault registerWithTaints registerNode userNamespaces";

pub(super) fn check(node: &Node<'_>, report: &mut Report) {
    let settings = &node.settings;
    let for_cluster = settings.kubeadm.iter().filter_map(|raw| raw.0.get("KubeletConfiguration"));
    for entry in settings.kubelet.iter().map(|raw| &raw.0).chain(for_cluster).flat_map(|tree| tree.entries()) {
        let key = entry.key.as_str().unwrap_or_default();
        if !entry.value.is_null() && !FIELDS.split(' ').any(|field| field == key) {
            let help = suggest(key, FIELDS.split(' '), "see the KubeletConfiguration reference");
            report.add(KUBELET_KEY_UNKNOWN, entry.key.span, format!("the kubelet has no setting `{key}`"), help);
        }
    }
}
