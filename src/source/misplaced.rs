//! Where a key belongs that people know from other tools.

/// Keys, in small letters and without `-` or `_`, and what to write for them.
const ELSEWHERE: [(&str, &str); 17] = [
    ("timezone tz", "in a node's settings, write `timezone: ZONE`"),
    ("ntp ntpservers timeservers chrony timesyncd", "in a node's settings, write `ntp: [SERVER]`"),
    ("kernelarguments kernelargs kargs cmdline", "in a node's settings, write `kernelArguments: [NAME=VALUE]`"),
    ("trust cacerts cacertificates", "in a node's settings, write `trust: {NAME: {source: FILE}}`"),
    ("vip virtualip keepalived kubevip", "write `kubernetes.virtualIp: {address: ADDRESS}`"),
    ("bonds vlans bridges ethernets", "use a node's `interfaces`, where an entry takes `bond`, `vlan` or `bridge`"),
    ("charts helmcharts", "write `kubernetes.manifests: {NAME: {chart: {url: URL}}}`"),
    (
        "locale keyboard growpart packageupdate packageupgrade sshpwauth chpasswd powerstate",
        "this is a key of cloud-config: move it under a node's `cloudInit`",
    ),
    ("writefiles", "use a node's `files`"),
    ("runcmd bootcmd commands scripts", "use a node's `run`"),
    ("sshauthorizedkeys authorizedkeys sshkeys", "use `users: {NAME: {sshKeys: [...]}}` in a node's settings"),
    ("hostname fqdn", "a node's key under `nodes` is its host name"),
    ("storage passwd", "this is a key of Ignition: move it under a node's `ignition`"),
    ("systemd", "use a node's `units` or `services`"),
    (
        "dns nameservers gateway gateways",
        "use `interfaces: {NAME: {dns: [...], gateways: [...]}}` in a node's settings",
    ),
    ("disks filesystems volumes", "use a node's `mounts`"),
    ("registries mirrors", "in a node's settings, write `registries: {HOST: {mirrors: [URL]}}`"),
];

pub(super) fn help(key: &str) -> Option<&'static str> {
    let key = key.to_lowercase().replace(['-', '_'], "");
    ELSEWHERE.iter().find(|(keys, _)| keys.split(' ').any(|known| known == key)).map(|(_, help)| *help)
}
