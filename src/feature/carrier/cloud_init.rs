//! Raw cloud-config.

use std::sync::LazyLock;

use serde_json::{Map, Value as Json};

use super::{MODULE_SETTING, RAW_COLLISION, RAW_INVALID, claim};
use crate::blueprint::Compiled;
use crate::bundle::Mode;
use crate::diagnostic::{Report, suggest};
use crate::resolve::Node;
use crate::source::shape::{Shape, Strictness};
use crate::source::{Tree, Value};

/// The top-level keys of cloud-init's schema.
const KEYS: &str = "allow_public_ssh_keys ansible apk_repos apt apt_pipelining apt_reboot_if_required apt_update \
    apt_upgrade authkey_hash autoinstall bootcmd byobu_by_default ca-certs ca_certs chef chpasswd \
    cloud_config_modules cloud_final_modules cloud_init_modules create_hostname_file device_aliases \
    disable_ec2_metadata disable_root disable_root_opts disk_setup drivers fan final_message fqdn fs_setup groups \
    growpart grub-dpkg grub_dpkg hostname keyboard landscape launch-index locale locale_configfile lxd \
    manage_etc_hosts manage_resolv_conf mcollective merge_how merge_type migrate mount_default_fields mounts \
    no_ssh_fingerprints ntp output package_reboot_if_required package_update package_upgrade packages password \
    phone_home power_state prefer_fqdn_over_hostname preserve_hostname puppet random_seed reporting resize_rootfs \
    resolv_conf rh_subscription rpi rsyslog runcmd salt_minion snap spacewalk ssh ssh_authorized_keys ssh_deletekeys \
    ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id ssh_key_console_blacklist ssh_keys ssh_publish_hostkeys \
    ssh_pwauth ssh_quiet_keygen swap system_info timezone ubuntu_advantage ubuntu_pro updates user users vendor_data \
    version wireguard write_files yum_repo_dir yum_repos zypper";
const FILE_KEYS: [&str; 8] = ["path", "content", "source", "owner", "permissions", "encoding", "append", "defer"];
/// The lists that generated entries share.
const APPENDED: [&str; 3] = ["bootcmd", "write_files", "runcmd"];

static MODULES: LazyLock<Shape> = LazyLock::new(|| Shape::known(include_str!("cloud-config.yaml")));
const STRICTNESS: Strictness<'_> = Strictness {
    program: "cloud-init",
    unknown_key: MODULE_SETTING,
    slips_only: false,
    wrong_value: MODULE_SETTING,
    is_typed: false,
};

/// The node's raw settings, with each mode and each command as the text that was written.
pub fn settings(node: &Node<'_>) -> Map<String, Json> {
    let entries = node.settings.cloud_init.iter().flat_map(|raw| raw.0.entries());
    let setting = |key: &str, value: &Tree| match key {
        "write_files" => value.items().iter().map(file).collect(),
        "bootcmd" | "runcmd" => value.items().iter().map(as_written).collect(),
        _ => value.to_json(),
    };
    let named = entries.filter_map(|entry| Some((entry.key.as_str()?, &entry.value)));
    named.map(|(key, value)| (key.to_owned(), setting(key, value))).collect()
}

fn as_written(tree: &Tree) -> Json {
    match &tree.value {
        Value::List(items) => items.iter().map(as_written).collect(),
        _ => tree.as_str().map_or_else(|| tree.to_json(), Json::from),
    }
}

fn file(tree: &Tree) -> Json {
    let mut file = tree.to_json();
    // cloud-init would read a bare 600 as decimal.
    if let Some(Ok(mode)) = tree.get("permissions").and_then(Tree::as_str).map(str::parse::<Mode>) {
        file["permissions"] = mode.to_string().into();
    }
    if let Some(content) = tree.get("content").and_then(Tree::as_str) {
        file["content"] = content.into();
    }
    file
}

pub(super) fn check(raw: &Tree, compiled: &Compiled<'_>, report: &mut Report) {
    let is_listed = !compiled.node.member.elastic;
    for entry in raw.entries() {
        let (Some(key), span) = (entry.key.as_str(), entry.key.span) else { continue };
        // A map in the place of that list has an error of its own.
        if let Some(shape) = MODULES.of_key(key).filter(|_| key != "write_files" || entry.value.entries().is_empty()) {
            shape.check(key, &entry.value, &STRICTNESS, report);
        }
        let switch = switches(&compiled.node).find(|(name, value)| *name == key && entry.value.to_json() != *value);
        if !KEYS.split(' ').any(|known| known == key) {
            let help = suggest(key, KEYS.split(' '), "use a top-level key of cloud-init's module reference");
            report.add(RAW_INVALID, span, format!("cloud-config has no key `{}`", key.replace('\0', "")), help);
        } else if let Some((_, value)) = switch {
            let message =
                format!("the bundle sets `{key}: {value}`, since it names the host and edits /etc/hosts itself");
            report.add(RAW_COLLISION, span, message, "remove it");
        } else if ["hostname", "fqdn"].contains(&key) && is_listed {
            let message = format!("`{key}` collides with the node's name, which the bundle makes its host name");
            report.add(RAW_COLLISION, span, message, "remove it, and name the node as the host should be called");
        } else if APPENDED.contains(&key) && matches!(entry.value.value, Value::Map(_)) {
            report.add(
                RAW_INVALID,
                span,
                format!("`{key}` is a list, and this is a map"),
                "start each entry with `- `",
            );
        } else if key == "write_files" {
            for file in entry.value.items() {
                check_file(file, compiled, report);
            }
        } else if APPENDED.contains(&key) {
            for item in entry.value.items().iter().filter(|item| matches!(item.value, Value::Map(_))) {
                let help = "quote a command that holds `: `";
                report.add(RAW_INVALID, item.span, "a command is a text or a list, and this is a map", help);
            }
        }
    }
}

fn check_file(file: &Tree, compiled: &Compiled<'_>, report: &mut Report) {
    match file.get("path").and_then(|path| Some((path.as_str()?, path.span))) {
        Some((path, span)) => claim(compiled, path, false, span, report),
        None => drop(report.add(RAW_INVALID, file.span, "this entry of `write_files` has no `path`", "add one")),
    }
    for entry in file.entries() {
        let Some(key) = entry.key.as_str() else { continue };
        if !FILE_KEYS.contains(&key) {
            let message = format!("an entry of `write_files` has no key `{key}`");
            report.add(RAW_INVALID, entry.key.span, message, suggest(key, FILE_KEYS, ""));
        } else if let ("permissions", Some(Err(invalid))) = (key, entry.value.as_str().map(str::parse::<Mode>)) {
            report.add(RAW_INVALID, entry.value.span, invalid.cause, invalid.fix);
        }
    }
}

/// Keeps cloud-init from undoing, on each boot, what the bundle does to the host name and `/etc/hosts`.
pub fn switches(node: &Node<'_>) -> impl Iterator<Item = (&'static str, bool)> {
    let is_listed = !node.member.elastic;
    let has_hosts = is_listed || node.settings.files.keys().any(|path| &*path.value == "/etc/hosts");
    [is_listed.then_some(("preserve_hostname", true)), has_hosts.then_some(("manage_etc_hosts", false))]
        .into_iter()
        .flatten()
}
