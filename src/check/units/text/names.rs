//! Names that systemd and the kernel know, and the forms that other names must have.

use super::numbers::is_between;
use crate::bundle::NameParts;

pub const SYSTEM_CALLS: &str = include_str!("../data/system-calls.txt");
pub const ERROR_NUMBERS: &str = include_str!("../data/error-numbers.txt");

pub const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
    TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS RTMIN RTMAX";

pub const EXIT_STATUSES: &str = "SUCCESS FAILURE INVALIDARGUMENT NOTIMPLEMENTED NOPERMISSION NOTINSTALLED \
    NOTCONFIGURED NOTRUNNING USAGE DATAERR NOINPUT NOUSER NOHOST UNAVAILABLE SOFTWARE OSERR OSFILE CANTCREAT IOERR \
    TEMPFAIL PROTOCOL NOPERM CONFIG CHDIR NICE FDS EXEC MEMORY LIMITS OOM_ADJUST SIGNAL_MASK STDIN STDOUT CHROOT IOPRIO \
    TIMERSLACK SECUREBITS SETSCHEDULER CPUAFFINITY GROUP USER CAPABILITIES CGROUP SETSID CONFIRM STDERR PAM NETWORK \
    NAMESPACE NO_NEW_PRIVILEGES SECCOMP SELINUX_CONTEXT PERSONALITY APPARMOR ADDRESS_FAMILIES RUNTIME_DIRECTORY CHOWN \
    SMACK_PROCESS_LABEL KEYRING STATE_DIRECTORY CACHE_DIRECTORY LOGS_DIRECTORY CONFIGURATION_DIRECTORY NUMA_POLICY \
    CREDENTIALS BPF KSM EXCEPTION";

pub const CAPABILITIES: &str = "CAP_CHOWN CAP_DAC_OVERRIDE CAP_DAC_READ_SEARCH CAP_FOWNER CAP_FSETID CAP_KILL \
    CAP_SETGID CAP_SETUID CAP_SETPCAP CAP_LINUX_IMMUTABLE CAP_NET_BIND_SERVICE CAP_NET_BROADCAST CAP_NET_ADMIN \
    CAP_NET_RAW CAP_IPC_LOCK CAP_IPC_OWNER CAP_SYS_MODULE CAP_SYS_RAWIO CAP_SYS_CHROOT CAP_SYS_PTRACE CAP_SYS_PACCT \
    CAP_SYS_ADMIN CAP_SYS_BOOT CAP_SYS_NICE CAP_SYS_RESOURCE CAP_SYS_TIME CAP_SYS_TTY_CONFIG CAP_MKNOD CAP_LEASE \
    CAP_AUDIT_WRITE CAP_AUDIT_CONTROL CAP_SETFCAP CAP_MAC_OVERRIDE CAP_MAC_ADMIN CAP_SYSLOG CAP_WAKE_ALARM \
    CAP_BLOCK_SUSPEND CAP_AUDIT_READ CAP_PERFMON CAP_BPF CAP_CHECKPOINT_RESTORE";

pub const ADDRESS_FAMILIES: &str = "AF_UNIX AF_LOCAL AF_FILE AF_INET AF_INET6 AF_NETLINK AF_ROUTE AF_PACKET AF_AX25 \
    AF_IPX AF_APPLETALK AF_NETROM AF_BRIDGE AF_ATMPVC AF_X25 AF_ROSE AF_DECnet AF_NETBEUI AF_SECURITY AF_KEY AF_ASH \
    AF_ECONET AF_ATMSVC AF_RDS AF_SNA AF_IRDA AF_PPPOX AF_WANPIPE AF_LLC AF_IB AF_MPLS AF_CAN AF_TIPC AF_BLUETOOTH \
    AF_IUCV AF_RXRPC AF_ISDN AF_PHONET AF_IEEE802154 AF_CAIF AF_ALG AF_NFC AF_VSOCK AF_KCM AF_QIPCRTR AF_SMC AF_XDP \
    AF_MCTP";

/// Whether `list`, which white space separates, holds `word`.
pub fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|each| each == word)
}

pub fn has_in_any_case(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|each| each.eq_ignore_ascii_case(word))
}

pub fn is_signal(text: &str) -> bool {
    let name = text.strip_prefix("SIG").unwrap_or(text);
    let offset = name.strip_prefix("RTMIN+").or(name.strip_prefix("RTMAX-"));
    has(SIGNALS, name) || is_between(text, 1, 64) || offset.is_some_and(|offset| is_between(offset, 0, 30))
}

pub fn is_error_number(text: &str) -> bool {
    text == "kill" || has_in_any_case(ERROR_NUMBERS, text) || is_between(text, 0, 4095)
}

pub fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

pub fn is_file_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('/') && name.len() <= 255
}

pub fn is_interface(name: &str) -> bool {
    let allowed = |b: u8| b.is_ascii_graphic() && !b":/%".contains(&b);
    is_file_name(name) && name.len() <= 127 && name.bytes().all(allowed) && !name.bytes().all(|b| b.is_ascii_digit())
}

/// The prefix, the instance and the type of `getty@tty1.service`. A template's instance is empty.
pub fn split_instance(name: &str) -> Option<(&str, &str, &str)> {
    let NameParts { prefix, instance, kind } = NameParts::of(name);
    Some((prefix, instance?, kind)).filter(|_| !kind.is_empty())
}
