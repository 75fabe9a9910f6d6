//! sshd_config, as OpenSSH 8.7 to 10 and the systems' patches read it. It gives the settings outside `Match` blocks.

use super::Parse;
use crate::diagnostic::suggest;
use crate::source::shape::shown_key;

#[derive(Clone, Copy)]
enum Takes {
    /// One of these words, which have spaces between them.
    Choice(&'static str),
    Number,
    Time,
    Port,
    Word,
    Words,
    /// It is obsolete, and sshd only logs it.
    Anything,
}

const SWITCH: Takes = Takes::Choice("yes no");

/// A keyword with a final `!` cannot stand in a `Match` block.
const KEYWORDS: &[(Takes, &str)] = &[
    (
        SWITCH,
        "AllowAgentForwarding ChallengeResponseAuthentication DebianBanner! DisableForwarding ExposeAuthInfo \
         GSSAPIAuthentication GSSAPICleanupCredentials! GSSAPIDelegateCredentials GSSAPIEnablek5users GSSAPIKeyExchange! \
         GSSAPIStoreCredentialsOnRekey! GSSAPIStrictAcceptorCheck! HostbasedAuthentication \
         HostbasedUsesNameFromPacketOnly IgnoreUserKnownHosts! KbdInteractiveAuthentication KeepAlive! \
         KerberosAuthentication KerberosOrLocalPasswd! KerberosTicketCleanup! KerberosUniqueCCache! KerberosUseKuserok \
         PasswordAuthentication PermitEmptyPasswords PermitTTY PermitUserRC PrintLastLog! PrintMotd! \
         PubkeyAuthentication RefuseConnection StreamLocalBindUnlink StrictModes! TCPKeepAlive! UseDNS! UsePAM! \
         X11Forwarding X11UseLocalhost",
    ),
    (Takes::Choice("yes no prohibit-password without-password forced-commands-only"), "PermitRootLogin"),
    (Takes::Choice("yes no all local remote"), "AllowStreamLocalForwarding AllowTcpForwarding"),
    (Takes::Choice("any inet inet6"), "AddressFamily!"),
    (Takes::Choice("yes no delayed"), "Compression!"),
    (Takes::Choice("yes no clientspecified"), "GatewayPorts"),
    (Takes::Choice("yes no shosts-only"), "IgnoreRhosts"),
    (Takes::Choice("yes no point-to-point ethernet"), "PermitTunnel"),
    (Takes::Choice("QUIET SILENT FATAL ERROR INFO VERBOSE DEBUG DEBUG1 DEBUG2 DEBUG3"), "LogLevel"),
    (
        Takes::Choice("DAEMON USER AUTH AUTHPRIV LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7"),
        "SyslogFacility!",
    ),
    (
        Takes::Number,
        "ClientAliveCountMax MaxAuthTries MaxSessions RequiredRSASize RSAMinSize X11DisplayOffset X11MaxDisplays",
    ),
    (Takes::Time, "ClientAliveInterval LoginGraceTime! UnusedConnectionTimeout"),
    (Takes::Port, "Port!"),
    (
        Takes::Word,
        "AuthorizedKeysCommandUser AuthorizedPrincipalsCommandUser AuthorizedPrincipalsFile Banner \
         CASignatureAlgorithms ChrootDirectory Ciphers! FingerprintHash! GSSAPIKexAlgorithms! \
         HostbasedAcceptedAlgorithms HostbasedAcceptedKeyTypes HostCertificate! HostDSAKey! HostKey! HostKeyAgent! \
         HostKeyAlgorithms! KexAlgorithms! MACs! MaxStartups! ModuliFile! PAMServiceName PermitUserEnvironment! \
         PerSourceMaxStartups! PerSourceNetBlockSize! PerSourcePenaltyExemptList! PidFile! PubkeyAcceptedAlgorithms \
         PubkeyAcceptedKeyTypes RDomain SecurityKeyProvider! SshdAuthPath! SshdSessionPath! StreamLocalBindMask \
         TrustedUserCAKeys XAuthLocation!",
    ),
    (
        Takes::Words,
        "AcceptEnv AllowGroups AllowUsers AuthenticationMethods AuthorizedKeysCommand AuthorizedKeysFile \
         AuthorizedPrincipalsCommand CanonicalMatchUser ChannelTimeout DenyGroups DenyUsers ForceCommand \
         GSSAPIIndicators Include IPQoS ListenAddress! LogVerbose Match PermitListen PermitOpen PerSourcePenalties! \
         PubkeyAuthOptions RekeyLimit RevokedKeys SetEnv Subsystem VersionAddendum!",
    ),
    (
        Takes::Anything,
        "AFSTokenPassing AuthorizedKeysFile2 CheckMail DSAAuthentication GSSAPICleanupCreds GSSAPIUseSessionCredCache \
         GSSUseSessionCCache KerberosGetAFSToken KerberosTGTPassing KeyRegenerationInterval PAMAuthenticationViaKbdInt \
         PermitBlacklistedKeys Protocol ReverseMappingCheck RhostsAuthentication RhostsRSAAuthentication \
         RSAAuthentication ServerKeyBits ShowPatchLevel SkeyAuthentication UseLogin UsePrivilegeSeparation \
         VerifyReverseMapping",
    ),
];
const CRITERIA: &str = "all user group host localaddress localport rdomain address invalid-user version";

/// What `ssh -Q` lists in any of those releases, without the domains that some names end in.
const ALGORITHMS: [(&str, &str); 3] = [
    (
        "Ciphers",
        "3des-cbc aes128-cbc aes192-cbc aes256-cbc aes128-ctr aes192-ctr aes256-ctr aes128-gcm@ aes256-gcm@ chacha20-poly1305@",
    ),
    (
        "MACs",
        "hmac-sha1 hmac-sha1-96 hmac-sha2-256 hmac-sha2-512 hmac-md5 hmac-md5-96 umac-64@ umac-128@ hmac-sha1-etm@ \
         hmac-sha1-96-etm@ hmac-sha2-256-etm@ hmac-sha2-512-etm@ hmac-md5-etm@ hmac-md5-96-etm@ umac-64-etm@ umac-128-etm@",
    ),
    (
        "KexAlgorithms",
        "diffie-hellman-group1-sha1 diffie-hellman-group14-sha1 diffie-hellman-group14-sha256 \
         diffie-hellman-group16-sha512 diffie-hellman-group18-sha512 diffie-hellman-group-exchange-sha1 \
         diffie-hellman-group-exchange-sha256 ecdh-sha2-nistp256 ecdh-sha2-nistp384 ecdh-sha2-nistp521 \
         curve25519-sha256 curve25519-sha256@ sntrup761x25519-sha512 sntrup761x25519-sha512@ mlkem768x25519-sha256 \
         mlkem768nistp256-sha256 mlkem1024nistp384-sha384",
    ),
];

/// A later release may add one, so this only warns.
fn check_algorithms<'a>(parse: &mut Parse<'a>, keyword: &str, list: &'a str) {
    let Some((_, known)) = ALGORITHMS.iter().find(|(own, _)| *own == keyword && !list.starts_with('-')) else { return };
    for name in list.trim_start_matches(['+', '^']).split(',').filter(|name| !name.is_empty()) {
        let short = name.find('@').map_or(name, |at| &name[..=at]);
        if !name.contains(['*', '?']) && !known.split(' ').any(|it| it == short) {
            let message = "OpenSSH 8.7 to 10 has no such algorithm, and sshd does not start with one that it lacks";
            parse.warn(name, message, "remove it, or write it as `ssh -Q` lists it");
        }
    }
}

/// Each keyword, what it takes, and whether it can stand in a `Match` block.
fn keywords() -> impl Iterator<Item = (&'static str, Takes, bool)> {
    let row = |takes: Takes, name: &'static str| (name.trim_end_matches('!'), takes, !name.ends_with('!'));
    KEYWORDS.iter().flat_map(move |(takes, names)| names.split(' ').map(move |name| row(*takes, name)))
}

pub fn read(parse: &mut Parse<'_>) {
    let mut is_in_match = false;
    parse.each_line(&['#'], |parse, line| {
        let (written, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
        let words = rest.trim_start_matches([' ', '\t', '=']).split_ascii_whitespace();
        let words: Vec<&str> = words.take_while(|word| !word.starts_with('#')).collect();
        let Some((keyword, takes, may_match)) = keywords().find(|(name, ..)| name.eq_ignore_ascii_case(written)) else {
            let help = suggest(written, keywords().map(|(name, ..)| name), "see `man sshd_config`");
            return parse.fault(written, format!("sshd has no keyword {}", shown_key(written)), help);
        };
        let Some(first) = words.first() else {
            return parse.fault(written, format!("`{keyword}` has no value"), "add one, or remove the line");
        };
        let value = first.trim_matches(['"', '\'']);
        if keyword == "Match" {
            is_in_match = !value.eq_ignore_ascii_case("all");
            let criterion = value.split('=').next().unwrap_or(value).to_ascii_lowercase();
            if !CRITERIA.split(' ').any(|known| known == criterion) {
                parse.fault(first, "sshd cannot match on this", suggest(&criterion, CRITERIA.split(' '), ""));
            }
        } else if is_in_match && !may_match {
            let message = format!("`{keyword}` cannot stand in a `Match` block, which lasts to the end of the file");
            parse.fault(written, message, "move it above the first `Match`");
        } else if let Some(help) = takes.correction(value) {
            parse.fault(first, format!("sshd cannot read this value of `{keyword}`"), help);
        } else if words.len() > 1 && !matches!(takes, Takes::Words | Takes::Anything) && !first.starts_with(['"', '\''])
        {
            parse.fault(
                &rest[rest.find(first).unwrap_or(0)..],
                format!("`{keyword}` takes one word"),
                "remove the rest, or the spaces in a list",
            );
        } else if !is_in_match && !matches!(takes, Takes::Anything) {
            check_algorithms(parse, keyword, value);
            let name =
                if keyword == "ChallengeResponseAuthentication" { "KbdInteractiveAuthentication" } else { keyword };
            let value = words.join(" ").replace('"', "").replace("without-password", "prohibit-password");
            parse.set(line, name, if matches!(takes, Takes::Choice(_)) { value.to_ascii_lowercase() } else { value });
        }
    });
}

impl Takes {
    /// The fix for a value that does not fit.
    fn correction(self, value: &str) -> Option<String> {
        let is_in_time = |c: char| c.is_ascii_digit() || "smhdwSMHDW.".contains(c);
        let help = match self {
            Self::Choice(words) if !words.split(' ').any(|word| word.eq_ignore_ascii_case(value)) => {
                &suggest(value, words.split(' '), "")
            }
            Self::Number if value.parse::<u32>().is_err() => "write a whole number",
            Self::Time
                if value != "none" && !(value.starts_with(char::is_numeric) && value.chars().all(is_in_time)) =>
            {
                "write seconds, or a time such as `5m`"
            }
            Self::Port if value != "ssh" && !value.parse::<u16>().is_ok_and(|port| port > 0) => {
                "write one number from 1 to 65535, and a line for each port"
            }
            _ => return None,
        };
        Some(help.to_owned())
    }
}
