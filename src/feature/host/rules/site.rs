//! Rules over the time zone, time servers and `/etc/hosts`.

use crate::diagnostic::Report;
use crate::resolve::Node;

crate::diagnostic::codes! {
    SITE_SETTING_LOST = Warning "setting-lost",
        "`timezone`, `ntp` or `hosts` would not stay in force: cloud-init is told to write the same thing, or the \
         platform's image keeps time with another daemon.";
}

pub(super) fn check(node: &Node<'_>, report: &mut Report) {
    let settings = &node.settings;
    let ntp = settings.ntp.first().map(|server| server.span);
    let pairs = [
        ("timezone", settings.timezone.map(|zone| zone.span)),
        ("ntp", ntp),
        ("manage_etc_hosts", settings.hosts.as_ref().map(|hosts| hosts.span)),
    ];
    for (key, own) in pairs {
        let raw = settings.cloud_init.as_ref().and_then(|raw| raw.0.get(key));
        if let Some((own, raw)) = own.zip(raw).filter(|(_, raw)| !raw.is_null() && raw.as_str() != Some("false")) {
            let message = format!("cloud-init's `{key}` writes what another setting does");
            report.add(SITE_SETTING_LOST, raw.span, message, "keep one of the two").also(own, "the other");
        }
    }
    let platform = settings.platform.filter(|platform| node.system().time.differs_on.contains(platform));
    if let Some((ntp, platform)) = ntp.zip(platform) {
        let message = format!("on {}, {} keeps time with another daemon", platform.profile().name, node.system().title);
        let help = "leave the time to the cloud, or write that daemon's file under `files`";
        report.add(SITE_SETTING_LOST, ntp, message, help).also(platform.span, "the platform");
    }
}
