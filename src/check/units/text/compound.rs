//! The forms of values that have a syntax of their own.

use std::net::{IpAddr, SocketAddr};

use super::names::{self, has};
use super::numbers::{self, is_between};
use super::values::Form;
use crate::syntax::words::has_only_known_escapes;

const LARGEST: i128 = u64::MAX as i128;

pub const TIME_SPAN: Form =
    Form(|text| numbers::seconds(text).is_some(), "a time span such as `90`, `5s` or `1min 30s`");
pub const NANOSECONDS: Form = Form(numbers::is_nanoseconds, "a time span such as `50us`");
pub const AT_LEAST_A_SECOND: Form =
    Form(|text| numbers::seconds(text).is_some_and(|span| span >= 1.0 && span.is_finite()), "a time span from `1s` up");
pub const MODE: Form = Form(numbers::is_mode, "octal digits, such as `0750`");
pub const SIZE: Form = Form(|text| numbers::bytes(text).is_some(), "a size such as `64K` or `8M`");
pub const MEMORY: Form = Form(is_memory, "a size such as `512M` or `2G`, a percentage or `infinity`");
pub const SOME_MEMORY: Form = Form(
    |text| is_memory(text) && numbers::bytes(text).or(numbers::percent(text)) != Some(0.0),
    "a size above zero such as `512M` or `2G`, a percentage or `infinity`",
);
pub const TASKS: Form = Form(
    |text| text == "infinity" || is_share(text) || is_between(text, 1, LARGEST - 1),
    "a number above zero, a percentage or `infinity`",
);
pub const SHARE: Form = Form(is_share, "a percentage such as `60%`");
pub const CPU_QUOTA: Form =
    Form(|text| numbers::percent(text).is_some_and(|share| share > 0.0), "a percentage of one core, such as `150%`");
pub const CPU_WEIGHT: Form = Form(|text| text == "idle" || is_between(text, 1, 10_000), "1 to 10000, or `idle`");
pub const CPUS: Form = Form(is_cpu_set, "numbers and ranges, such as `0-3 8`");
pub const CPUS_OR_NUMA: Form = Form(|text| text == "numa" || is_cpu_set(text), "numbers and ranges, or `numa`");
pub const NODES_OR_ALL: Form = Form(|text| text == "all" || is_cpu_set(text), "numbers and ranges, or `all`");

pub const COUNT_LIMIT: Form = Form(
    |text| is_limit(text, |one| numbers::integer(one).filter(|n| (0..LARGEST).contains(n)).map(|n| n as f64)),
    "a number or `infinity`, or `SOFT:HARD` with the lower first",
);
pub const SIZE_LIMIT: Form =
    Form(|text| is_limit(text, numbers::bytes), "a size or `infinity`, or `SOFT:HARD` with the lower first");
pub const TIME_LIMIT: Form =
    Form(|text| is_limit(text, numbers::seconds), "a time span or `infinity`, or `SOFT:HARD` with the lower first");
pub const NICE_LIMIT: Form =
    Form(|text| !text.contains("infinity") && is_limit(text, nice_limit), "a level from `-20` to `+19`, or 0 to 40");

pub const ASSIGNMENT: Form = Form(
    |text| text.split_once('=').is_some_and(|(name, _)| names::is_variable(name)),
    "`NAME=value`, with quotes around the whole if the value has spaces",
);
pub const VARIABLE: Form = Form(names::is_variable, "a variable's name");
pub const VARIABLE_OR_ASSIGNMENT: Form =
    Form(|text| text.split('=').next().is_some_and(names::is_variable), "`NAME` or `NAME=value`");
pub const JOURNAL_FIELD: Form = Form(is_journal_field, "`FIELD=value`, with the field in capitals");
pub const URL: Form = Form(is_url, "URLs that start with `https://`, `http://`, `file:/`, `man:` or `info:`");
pub const BUS_NAME: Form = Form(is_bus_name, "a D-Bus name such as `org.example.App`");
pub const FILE_NAME: Form = Form(names::is_file_name, "a name without `/`");
pub const LOG_NAMESPACE: Form = Form(
    |text| names::is_file_name(text) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b":-_.@".contains(&b)),
    "a name of letters, digits and `-_.`",
);
pub const DESCRIPTOR_NAME: Form = Form(is_descriptor_name, "a name without `:`");
pub const INTERFACE: Form = Form(names::is_interface, "an interface's name");
pub const DEVICE_TO_BIND: Form =
    Form(|text| text == "*" || names::is_interface(text) && text.len() < 16, "an interface's name");
pub const PID_FILE: Form = Form(is_normal, "a path without `..`");
pub const OWN_DIRECTORY: Form = Form(is_own_directory, "a relative path such as `app`; systemd adds the folder above");
pub const SEARCH_PATH: Form = Form(|text| text.split(':').all(is_absolute), "absolute paths with `:` between them");
pub const BIND_MOUNT: Form = Form(is_bind_mount, "`SOURCE[:TARGET[:rbind|norbind]]` with absolute paths");
pub const PATH_WITH_OPTIONS: Form = Form(|text| is_absolute(first_part(text)), "an absolute path before any `:`");
pub const IMAGE: Form = Form(|text| is_absolute(first_part(optional(text))), "an absolute path before any `:`");
pub const MOUNTED_IMAGE: Form = Form(
    |text| text.contains(':') && optional(text).split(':').take(2).all(is_absolute),
    "`IMAGE:TARGET[:OPTIONS]` with absolute paths",
);
pub const IMAGE_POLICY: Form = Form(is_image_policy, "a policy such as `root=verity+signed:=ignore`");
pub const ROOT_HASH: Form = Form(
    |text| {
        text.starts_with('/') || text.len() >= 32 && text.len() % 2 == 0 && text.bytes().all(|b| b.is_ascii_hexdigit())
    },
    "a hash in hexadecimal, or an absolute path",
);
pub const SIGNATURE: Form = Form(
    |text| text.starts_with('/') || text.strip_prefix("base64:").is_some_and(is_base64),
    "`base64:DATA`, or an absolute path",
);
pub const BASE64: Form = Form(is_base64, "Base64 text");
pub const ESCAPED_TEXT: Form = Form(has_only_known_escapes, "`\\\\` for a backslash");
pub const OPEN_FILE: Form = Form(is_open_file, "`PATH[:NAME[:OPTIONS]]` with an absolute path");
pub const SET_CREDENTIAL: Form = Form(
    |text| text.split_once(':').is_some_and(|(name, data)| names::is_file_name(name) && has_only_known_escapes(data)),
    "`NAME:VALUE`",
);
pub const SET_ENCRYPTED_CREDENTIAL: Form = Form(
    |text| text.split_once(':').is_some_and(|(name, data)| names::is_file_name(name) && is_base64(data)),
    "`NAME:BASE64`",
);
pub const LOAD_CREDENTIAL: Form = Form(is_credential_source, "`NAME:/absolute/path`");
pub const IMPORT_CREDENTIAL: Form = Form(
    |text| {
        text.split(':').all(names::is_file_name) && !first_part(text).trim_end_matches('*').contains(['*', '?', '['])
    },
    "a credential's name, which may end in `*`",
);

pub const INPUT: Form = Form(
    |text| is_stream(text, "file"),
    "`null`, `tty`, `tty-force`, `tty-fail`, `data`, `socket`, `file:/PATH` or `fd:NAME`",
);
pub const OUTPUT: Form = Form(
    |text| is_stream(text, "file append truncate"),
    "`journal`, `null`, `inherit`, `journal+console`, or `file:`, `append:` or `truncate:` and an absolute path",
);
pub const SIGNAL: Form = Form(names::is_signal, "a signal such as `SIGTERM`");
pub const EXIT_STATUS: Form = Form(
    |text| is_between(text, 0, 255) || names::is_signal(text),
    "numbers up to 255, or signals, with spaces between",
);
pub const CAPABILITY: Form = Form(
    |text| text.is_empty() || names::has_in_any_case(names::CAPABILITIES, text) || is_between(text, 0, 62),
    "capabilities such as `CAP_NET_ADMIN`, with spaces between",
);
pub const ADDRESS_FAMILY: Form = Form(
    |text| text == "none" || names::has_in_any_case(names::ADDRESS_FAMILIES, text),
    "families such as `AF_INET`, with spaces between",
);
pub const SYSTEM_CALL: Form = Form(
    |text| {
        text.split_once(':')
            .is_some_and(|(call, error)| has(names::SYSTEM_CALLS, call) && names::is_error_number(error))
    },
    "system calls, or sets such as `@system-service`",
);
pub const ERROR_NUMBER: Form = Form(|text| text != "0" && names::is_error_number(text), "an error such as `EPERM`");
pub const NAMESPACES: Form = Form(
    |text| is_boolean_or_all_of(text.trim_start_matches('~'), "cgroup ipc net mnt pid user uts time"),
    "`yes`, `no`, or some of `cgroup ipc net mnt pid user uts time`",
);
pub const CONTROLLERS: &str = "cpu cpuacct cpuset io blkio memory devices pids bpf-firewall bpf-devices bpf-foreign \
    bpf-socket-bind bpf-restrict-network-interfaces";
pub const DELEGATE: Form =
    Form(|text| is_boolean_or_all_of(text, CONTROLLERS), "`yes`, `no`, or controllers such as `cpu memory pids`");
pub const COREDUMP_PART: Form =
    Form(|text| u64::from_str_radix(text.trim_start_matches("0x"), 16).is_ok(), "a kind of memory, or a mask");
pub const UP_TO_3: Form = Form(|text| is_between(text, 0, 3), "a name or its number");
pub const UP_TO_7: Form = Form(|text| is_between(text, 0, 7), "a name or its number");
pub const UP_TO_255: Form = Form(|text| is_between(text, 0, 255), "a name or its number");
pub const FACILITY: Form = Form(|text| is_between(text, 0, 127), "a facility such as `daemon` or `local0`");

pub const DEVICE_ACCESS: Form = Form(is_device_access, "a device and its access, such as `/dev/net/tun rw`");
pub const DEVICE_WEIGHT: Form =
    Form(|text| is_device_and(text, |weight| is_between(weight, 1, 10_000)), "a device and a weight from 1 to 10000");
pub const DEVICE_RATE: Form = Form(
    |text| is_device_and(text, |rate| rate == "infinity" || numbers::bytes(rate).is_some_and(|rate| rate > 0.0)),
    "a device and a rate, such as `/dev/sda 10M`",
);
pub const DEVICE_LATENCY: Form =
    Form(|text| is_device_and(text, |span| numbers::seconds(span).is_some()), "a device and a time span");
pub const ADDRESS_RANGE: Form =
    Form(is_address_range, "addresses or ranges, `localhost`, `link-local`, `multicast` or `any`");
pub const BIND_RULE: Form = Form(is_bind_rule, "`[ipv4|ipv6:][tcp|udp:]PORTS`, or `any`");
pub const BPF_PROGRAM: Form =
    Form(|text| text.split_once(':').is_some_and(|(_, path)| is_absolute(path)), "`TYPE:/absolute/path`");
pub const NFT_SET: Form = Form(is_nft_set, "`cgroup|user|group:FAMILY:TABLE:SET`");
pub const SOCKET_ADDRESS: Form = Form(is_socket_address, "a port, `ADDRESS:PORT`, `[IPV6]:PORT`, `/path` or `@name`");
pub const UNIX_ADDRESS: Form = Form(is_unix_address, "`/path` or `@name`, within 107 bytes");
pub const NETLINK_ADDRESS: Form = Form(is_netlink_address, "a family such as `kobject-uevent`, and a group");

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') && is_normal(path)
}

fn is_normal(path: &str) -> bool {
    path.len() < 4096 && path.split('/').all(|part| part != ".." && part.len() <= 255)
}

fn first_part(text: &str) -> &str {
    text.split(':').next().unwrap_or_default()
}

fn optional(text: &str) -> &str {
    text.strip_prefix('-').unwrap_or(text)
}

fn is_share(text: &str) -> bool {
    numbers::percent(text).is_some_and(|share| share <= 100.0)
}

fn is_memory(text: &str) -> bool {
    text == "infinity" || is_share(text) || numbers::bytes(text).is_some()
}

fn is_cpu_set(text: &str) -> bool {
    text.split([' ', '\t', ',']).filter(|part| !part.is_empty()).all(|part| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        numbers::integer(first).is_some_and(|first| is_between(last, first, 8191))
    })
}

fn is_limit(text: &str, one: impl Fn(&str) -> Option<f64>) -> bool {
    let one = |text| if text == "infinity" { Some(f64::INFINITY) } else { one(text) };
    let (soft, hard) = text.split_once(':').unwrap_or((text, text));
    one(soft).zip(one(hard)).is_some_and(|(soft, hard)| soft <= hard)
}

fn nice_limit(text: &str) -> Option<f64> {
    let number = numbers::integer(text)?;
    let (limit, least) = if text.starts_with(['+', '-']) { (20 - number, 1) } else { (number, 0) };
    (least..=40).contains(&limit).then_some(limit as f64)
}

fn is_journal_field(text: &str) -> bool {
    text.split_once('=').is_some_and(|(name, _)| {
        let is_plain = names::is_variable(name) && !name.contains(char::is_lowercase);
        is_plain && !name.starts_with('_') && name.len() <= 64
    })
}

fn is_url(text: &str) -> bool {
    let schemes = ["http://", "https://", "file:/", "info:", "man:"];
    text.is_ascii() && schemes.iter().any(|scheme| text.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
}

fn is_bus_name(text: &str) -> bool {
    text.contains('.') && text.split('.').all(|part| names::is_variable(&part.replace('-', "_")))
}

fn is_descriptor_name(text: &str) -> bool {
    text.len() <= 255 && text.bytes().all(|b| (b' '..=b'~').contains(&b) && b != b':')
}

fn is_own_directory(text: &str) -> bool {
    let is_inside = |path: &str| !path.starts_with('/') && is_normal(path) && path.split('/').next() != Some("private");
    !matches!(first_part(text), "" | ".") && text.split(':').take(2).all(is_inside)
}

fn is_bind_mount(text: &str) -> bool {
    let mut parts = optional(text).splitn(3, ':');
    parts.by_ref().take(2).all(is_absolute) && parts.all(|options| matches!(options, "" | "rbind" | "norbind"))
}

fn is_image_policy(text: &str) -> bool {
    let uses =
        "verity signed encrypted unprotected unused absent open ignore read-only-on read-only-off growfs-on growfs-off";
    let is_rule = |rule: &str| {
        rule.split_once('=').is_some_and(|(_, flags)| flags.split('+').all(|flag| flag.is_empty() || has(uses, flag)))
    };
    matches!(text, "*" | "-" | "~") || text.split(':').all(is_rule)
}

fn is_base64(text: &str) -> bool {
    use base64::Engine;
    base64::engine::general_purpose::STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).is_ok()
}

fn is_open_file(text: &str) -> bool {
    let is_option = |option| has("read-only append truncate graceful", option);
    is_absolute(first_part(text)) && text.splitn(3, ':').nth(2).is_none_or(|options| options.split(',').all(is_option))
}

fn is_credential_source(text: &str) -> bool {
    let (name, source) = text.split_once(':').unwrap_or((text, ""));
    names::is_file_name(name) && (source.is_empty() || is_absolute(source) || names::is_file_name(source))
}

fn is_stream(text: &str, file_modes: &str) -> bool {
    match text.split_once(':') {
        Some(("fd", name)) => is_descriptor_name(name),
        Some((mode, path)) => has(file_modes, mode) && is_absolute(path),
        None => false,
    }
}

fn is_boolean_or_all_of(text: &str, choices: &str) -> bool {
    numbers::boolean(text).is_some() || text.split_ascii_whitespace().all(|word| has(choices, word))
}

fn is_device_access(text: &str) -> bool {
    let (device, access) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    let is_node =
        is_absolute(device) && (device.starts_with("/dev/") || device.starts_with("/run/systemd/inaccessible/"));
    let is_class = device.starts_with("block-") || device.starts_with("char-");
    (is_node || is_class) && access.trim_start().chars().all(|c| "rwm".contains(c))
}

fn is_device_and(text: &str, rest: impl Fn(&str) -> bool) -> bool {
    text.split_once([' ', '\t']).is_some_and(|(device, after)| is_normal(device) && rest(after.trim_start()))
}

fn is_address_range(text: &str) -> bool {
    has("any localhost link-local multicast", text)
        || text.parse::<IpAddr>().is_ok()
        || text.parse::<ipnet::IpNet>().is_ok()
}

fn is_bind_rule(text: &str) -> bool {
    let is_ports = |ports: &str| {
        let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
        ports == "any" || numbers::integer(first).is_some_and(|first| first > 0 && is_between(last, first, 65535))
    };
    let mut parts = text.split(':').peekable();
    parts.next_if(|part| has("ipv4 ipv6", part));
    parts.next_if(|part| has("tcp udp", part));
    parts.next_if(|part| is_ports(part));
    parts.next().is_none()
}

fn is_nft_set(text: &str) -> bool {
    matches!(text.split(':').collect::<Vec<_>>()[..], [source, family, _, _]
        if has("cgroup user group", source) && has("arp bridge inet ip ip6 netdev", family))
}

fn is_unix_address(text: &str) -> bool {
    text.starts_with(['/', '@']) && (2..=107).contains(&text.len())
}

fn is_socket_address(text: &str) -> bool {
    let address = text.split_once('%').map_or(text, |(address, _interface)| address);
    is_unix_address(text)
        || is_between(text, 1, 65535)
        || text.starts_with("vsock") && text.matches(':').count() == 2
        || address.parse::<SocketAddr>().is_ok_and(|address| address.port() > 0)
}

fn is_netlink_address(text: &str) -> bool {
    let families = "route firewall inet-diag nflog xfrm selinux iscsi audit fib-lookup connector netfilter ip6-fw dnrtmsg \
        kobject-uevent generic scsitransport ecryptfs rdma";
    let (family, group) = text.split_once(' ').unwrap_or((text, "0"));
    let is_number = |text: &str| is_between(text, 0, i32::MAX.into());
    (has(families, family) || is_number(family)) && is_number(group.trim_start())
}
