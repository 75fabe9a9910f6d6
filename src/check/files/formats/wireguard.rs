//! wg-quick's files. No message quotes a value, since it may be a key.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Parse;
use crate::diagnostic::suggest;
use crate::source::shape::{is_range, shown_key};

const INTERFACE: &str = "PrivateKey ListenPort FwMark Address DNS MTU Table PreUp PostUp PreDown PostDown SaveConfig";
const PEER: &str = "PublicKey PresharedKey AllowedIPs Endpoint PersistentKeepalive";

pub fn read(parse: &mut Parse<'_>) {
    let mut keys = "";
    // The heading of a peer whose public key has not come yet.
    let mut nameless = None;
    let report_nameless = |parse: &mut Parse<'_>, heading: Option<&str>| {
        if let Some(heading) = heading {
            parse.fault(heading, "wg refuses a peer without a `PublicKey`", "add it");
        }
    };
    parse.each_line(&['#'], |parse, line| {
        let line = line.split('#').next().unwrap_or(line).trim_ascii();
        if line.starts_with('[') {
            report_nameless(parse, nameless.take());
            match &*line.to_ascii_lowercase() {
                "[interface]" => keys = INTERFACE,
                "[peer]" => (keys, nameless) = (PEER, Some(line)),
                _ => {
                    parse.fault(line, "wg has no such section", "write `[Interface]` or `[Peer]`");
                    keys = "*";
                }
            }
            return;
        }
        let (key, value) = line.split_once('=').unwrap_or((line, &line[line.len()..]));
        let (key, value) = (key.trim_ascii(), value.trim_ascii());
        match keys.split(' ').find(|known| known.eq_ignore_ascii_case(key)).filter(|_| line.contains('=')) {
            Some(known) => {
                nameless = nameless.filter(|_| known != "PublicKey");
                if let Some(wanted) = wanted(known, value) {
                    parse.fault(value, format!("wg-quick cannot read this `{known}`"), format!("write {wanted}"));
                }
            }
            None if keys == "*" => {}
            None => {
                nameless = None;
                let help =
                    if keys.is_empty() { "start with `[Interface]`".into() } else { suggest(key, keys.split(' '), "") };
                parse.fault(key, format!("wg-quick has no key {} here", shown_key(key)), help);
            }
        }
    });
    report_nameless(parse, nameless);
}

/// What the key takes, if `value` is not that.
fn wanted(key: &str, value: &str) -> Option<&'static str> {
    let is_port = |text: &str| text.parse::<u16>().is_ok();
    let (fits, wanted) = match key {
        "PrivateKey" | "PublicKey" | "PresharedKey" => (
            BASE64_STANDARD.decode(value).is_ok_and(|bytes| bytes.len() == 32),
            "the 44 characters that `wg genkey` or `wg pubkey` prints",
        ),
        "Address" => {
            (value.split([',', ' ', '\t']).all(|it| it.is_empty() || is_range(it)), "addresses such as 192.0.2.1/24")
        }
        "AllowedIPs" => (
            value.is_empty() || value.split(',').all(|it| is_range(it.trim_ascii().trim_start_matches(['+', '-']))),
            "ranges such as 192.0.2.0/24, with commas between them",
        ),
        "Endpoint" => (value.rsplit_once(':').is_some_and(|(_, port)| is_port(port)), "`HOST:PORT`"),
        "ListenPort" => (is_port(value), "a port number"),
        "PersistentKeepalive" => {
            (value.eq_ignore_ascii_case("off") || is_port(value), "seconds, with no unit, or `off`")
        }
        "MTU" => (value.is_empty() || value.parse::<u32>().is_ok(), "a number"),
        "SaveConfig" => (["true", "false"].contains(&&*value.to_ascii_lowercase()), "`true` or `false`"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}
