//! Rules over platforms and carriers.

use crate::blueprint::{Compiled, Subject};
use crate::bundle::{PLAN_PATH, TEMPLATE_DIR};
use crate::diagnostic::{Code, Report};
use crate::emit::{Carrier, Fitted, is_secret};
use crate::feature::carrier;
use crate::manifest::ExecutorDelivery;
use crate::resolve::Cluster;

pub const SUBJECT: Subject = Subject { title: "Delivery", codes: CODE_LISTS, cluster, node };
const CODE_LISTS: &[&[&Code]] = &[CODES, carrier::CODES, crate::blueprint::executor::CODES];

crate::diagnostic::codes! {
    EXECUTOR_UNSAID = Warning "executor-unsaid",
        "The node is on a cloud, and nothing says where `swc-boot` comes from. The default is the image, and a stock \
         cloud image has none, so the node would stop at its first step.";
    USER_DATA_TOO_LARGE = Error "user-data-too-large",
        "The node's user-data is over its platform's limit even when compressed, so the machine could not be created. \
         With `delivery.baseUrl`, the user-data becomes a small stub that fetches the bundle by its hash.";
    RAW_UNUSED = Warning "carrier-unused",
        "The node has settings for a carrier that its `os` does not read or `--emit` leaves out, so they have no effect.";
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
        let help = "set `delivery.executor` to `image` if yours holds it, or else to `release`, or to `download` with \
                    `delivery.baseUrl`";
        report.add(EXECUTOR_UNSAID, platform.span, "a stock cloud image has no swc-boot", help);
    }
    carrier::check(compiled, report);
}

/// `carriers` are those that are written. With the tarball alone, both kinds are lost.
pub fn warn_unused(Compiled { node, blueprint, .. }: &Compiled<'_>, carriers: &[Carrier], report: &mut Report) {
    const CLOUD_INIT: &[Carrier] = &[Carrier::CloudInit, Carrier::Iso];
    let has_cloud_init = CLOUD_INIT.iter().any(|reader| carriers.contains(reader));
    if let Some(config) = blueprint.network_config.as_ref().filter(|_| !has_cloud_init) {
        let message = "`interfaces` has no effect, since only cloud-init's `network-config` carries it on this system";
        report.add(RAW_UNUSED, config.span, message, "add `iso` to `--emit`");
    }
    let kinds = [
        ("cloudInit", &node.settings.cloud_init, CLOUD_INIT),
        ("ignition", &node.settings.ignition, &[Carrier::Ignition]),
    ];
    for (key, raw, readers) in kinds {
        let Some(first) = raw.as_ref().and_then(|raw| raw.0.entries().first()) else { continue };
        if !readers.iter().any(|reader| carriers.contains(reader)) {
            let message = format!("`{key}` has no effect, since no {} is written", readers[0].file_name());
            let help = format!("check `os`, which is {}, and `--emit`; or set `{key}: null` here", node.system().name);
            report.add(RAW_UNUSED, first.key.span, message, help);
        } else if readers == CLOUD_INIT && node.takes_startup_script() {
            let (system, platform) = (node.system().title, node.platform().name);
            let message =
                format!("`{key}` has no effect on a stock {system} image on {platform}, which has no cloud-init");
            report.add(
                RAW_UNUSED,
                first.key.span,
                message,
                "use `files` and `run`, or waive this if your image has it",
            );
        }
    }
}

/// Reports user-data that no form made small enough.
pub fn size(Compiled { node, blueprint, .. }: &Compiled<'_>, fitted: &Fitted, report: &mut Report) {
    let (Some(largest), Some(limit)) = (&fitted.too_large, node.platform().user_data) else { return };
    let real = |path: &str| path.strip_prefix(TEMPLATE_DIR).unwrap_or(path).to_owned();
    let names = largest.iter().map(|(size, path)| match &**path {
        PLAN_PATH => format!("the plan ({size})"),
        // Its size would tell something of the secret.
        _ if is_secret(path) => path.to_string(),
        path => format!("{} ({size})", real(path)),
    });
    let message = format!(
        "the user-data takes {} bytes even when compressed, and {} allows {}; the largest files are {}",
        fitted.bytes.len(),
        node.platform().name,
        limit.bytes,
        names.collect::<Vec<_>>().join(", "),
    );
    let fix = if node.cluster.executor_delivery() == ExecutorDelivery::Embed {
        "an embedded executor fits no platform: use `delivery.executor: release`, or `download` with `delivery.baseUrl`"
    } else if fitted.published.is_some() {
        "secrets and raw settings stay in the stub that fetches from `delivery.baseUrl`: read large secrets at boot, \
         and move raw files to `files`"
    } else {
        "set `delivery.baseUrl`, so that a small stub fetches the bundle, or move large files to `downloads`"
    };
    let span = node.settings.platform.map_or(node.span(), |platform| platform.span);
    let diagnostic = report.add(USER_DATA_TOO_LARGE, span, message, fix);
    let file = largest.first().and_then(|(_, path)| blueprint.files.get(real(path).as_str()));
    if let Some(file) = file.filter(|file| file.origin.line == file.origin.end_line && file.origin != node.span()) {
        diagnostic.also(file.origin, "the largest comes from here");
    }
}
