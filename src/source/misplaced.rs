//! Where a key belongs that people know from other tools.

/// Keys, in small letters and without `-` or `_`, and what to write for them.
const ELSEWHERE: [(&str, &str); 12] = [
    (
        "timezone tz",
        "in a node's settings, write `links: {/etc/localtime: /usr/share/zoneinfo/ZONE}`, or with cloud-init \
         `cloudInit: {timezone: ZONE}`",
    ),
    (
        "ntp ntpservers timeservers chrony timesyncd",
        "in a node's settings, write `cloudInit: {ntp: {servers: [...]}}`, or the time daemon's file under `files`",
    ),
    (
        "locale keyboard growpart cacerts packageupdate packageupgrade sshpwauth chpasswd powerstate",
        "this is a key of cloud-config: move it under a node's `cloudInit`",
    ),
    ("writefiles", "use a node's `files`"),
    ("runcmd bootcmd commands scripts", "use a node's `run`"),
    ("sshauthorizedkeys authorizedkeys sshkeys", "use `users: {NAME: {sshKeys: [...]}}` in a node's settings"),
    ("hostname fqdn", "a node's key under `nodes` is its host name"),
    ("storage passwd kernelarguments", "this is a key of Ignition: move it under a node's `ignition`"),
    ("systemd", "use a node's `units` or `services`"),
    (
        "dns nameservers gateway gateways",
        "use `interfaces: {NAME: {dns: [...], gateways: [...]}}` in a node's settings",
    ),
    ("disks filesystems volumes", "use a node's `mounts`"),
    ("registries mirrors", "write k3s's `registries.yaml`, or containerd's `hosts.toml`, under a node's `files`"),
];

pub(super) fn help(key: &str) -> Option<&'static str> {
    let key = key.to_lowercase().replace(['-', '_'], "");
    ELSEWHERE.iter().find(|(keys, _)| keys.split(' ').any(|known| known == key)).map(|(_, help)| *help)
}
