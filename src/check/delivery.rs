//! Rules over platforms and carriers.

use crate::blueprint::{Compiled, Subject};
use crate::diagnostic::{Code, Report};
use crate::emit;
use crate::manifest::ExecutorDelivery;
use crate::resolve::Cluster;

pub const SUBJECT: Subject = Subject { title: "Delivery", codes: CODE_LISTS, cluster, node };
const CODE_LISTS: &[&[&Code]] = &[CODES, emit::CODE_LISTS[0], emit::CODE_LISTS[1], crate::blueprint::executor::CODES];

crate::diagnostic::codes! {
    EXECUTOR_UNSAID = Warning "executor-unsaid",
        "The node is on a cloud, and nothing says where `swc-boot` comes from. The default is the image, and a stock \
         cloud image has none, so the node would stop at its first step.";
    BASE_URL_MISSING = Error "base-url-missing",
        "`delivery.executor: download` fetches the executor from `delivery.baseUrl`, which is not set.";
    BASE_URL_INVALID = Error "base-url-invalid",
        "Nodes fetch `BASE/SHA256/FILE`, so `delivery.baseUrl` can have no query or fragment.";
}

fn cluster(cluster: &Cluster, report: &mut Report) {
    let delivery = &cluster.manifest.delivery;
    let download = delivery.executor.filter(|executor| executor.value == ExecutorDelivery::Download);
    match (&delivery.base_url, download) {
        (None, Some(download)) => {
            let help = "set `delivery.baseUrl` to where the output's `downloads` folder is published";
            report.add(BASE_URL_MISSING, download.span, "nothing says where to download the executor from", help);
        }
        (Some(url), _) if url.contains(['?', '#']) => {
            let help = "name the folder alone, with no `?` or `#`";
            report.add(BASE_URL_INVALID, url.span, "a path cannot be added to this URL", help);
        }
        _ => {}
    }
}

fn node(compiled: &Compiled<'_>, report: &mut Report) {
    let node = &compiled.node;
    let cloud = node.settings.platform.filter(|platform| platform.profile().is_cloud);
    if let Some(platform) = cloud.filter(|_| node.cluster.manifest.delivery.executor.is_none()) {
        let help =
            "set `delivery.executor` to `image` if yours holds it, or else to `download` with `delivery.baseUrl`";
        report.add(EXECUTOR_UNSAID, platform.span, "a stock cloud image has no swc-boot", help);
    }
    emit::raw::check(compiled, report);
}
