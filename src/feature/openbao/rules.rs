//! What would keep a node from reaching OpenBao, or from trusting it.

use std::net::IpAddr;

use crate::blueprint::{Compiled, Subject};
use crate::bundle::is_ticket;
use crate::diagnostic::{Report, Spanned};
use crate::manifest::{OpenBaoSettings, Url};
use crate::secrets::inline::url_holds_password;
use crate::source::codes::VALUE_INVALID;
use crate::syntax::Text;

crate::diagnostic::codes! {
    OPENBAO_PLAIN_HTTP = Warning "openbao-plain-http",
        "Over plain HTTP, anyone on the way can read the node's JWT and its secrets, or answer in the server's place.";
    OPENBAO_API_PATH = Warning "openbao-api-path",
        "A mount or path is written as in the HTTP API. `auth/` and `data/` are added, so the request would repeat them.";
}

pub const SUBJECT: Subject = Subject { title: "OpenBao", codes: &[CODES, super::CODES], cluster: |_, _| {}, node };

fn node(Compiled { node, .. }: &Compiled<'_>, report: &mut Report) {
    let Some(settings) = &node.openbao else { return };
    address(settings, report);
    if let Some((ticket, span)) = settings.ticket.as_ref().and_then(|it| Some((it.as_literal()?, it.span)))
        && !is_ticket(ticket)
    {
        let help = "paste only the word that `dumbpipe listen-tcp` prints: lower-case letters and digits";
        report.add(VALUE_INVALID, span, "this is not a dumbpipe ticket", help);
    }
    let join = node.join.iter().filter_map(|join| join.openbao.as_ref());
    let fields = node.secrets.values().filter_map(|secret| secret.openbao.as_ref());
    let secrets = (join.map(|secret| (secret.mount.as_ref(), secret.path.as_ref())))
        .chain(fields.map(|field| (Some(&field.mount), Some(&field.path))));
    for (mount, path) in secrets {
        if let Some(mount) = mount {
            api_path(mount, mount.as_marked().strip_suffix("/data"), report);
        }
        if let Some(path) = path {
            api_path(path, path.as_marked().strip_prefix("data/"), report);
        }
    }
    if let Some(mount) = &settings.login.mount {
        api_path(mount, mount.as_marked().strip_prefix("auth/"), report);
    }
    if let Some(namespace) = &settings.namespace {
        api_path(namespace, None, report);
    }
}

fn address(settings: &OpenBaoSettings, report: &mut Report) {
    let written = settings.address.as_marked();
    let span = settings.address.span;
    let Some(text) = settings.address.as_literal() else { return };
    if let Err(invalid) = text.parse::<Url>() {
        report.add(VALUE_INVALID, span, invalid.cause, invalid.fix).confidential = url_holds_password(written);
    } else if let Some(server) = text.trim_end_matches('/').strip_suffix("/v1") {
        report.add(OPENBAO_API_PATH, span, "`/v1` is added to the address", format!("write `{server}`"));
    } else if let Some(rest) = text.strip_prefix("http://") {
        let host = rest.split('/').next().unwrap_or_default();
        let host = host.rsplit_once(':').map_or(host, |(host, _)| host).trim_matches(['[', ']']);
        if host != "localhost" && !host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
            report.add(OPENBAO_PLAIN_HTTP, span, "secrets would cross the network in the clear", "use `https://`");
        }
    }
}

/// `meant` is the text without the part that the executor adds, if it has that part.
fn api_path(written: &Spanned<Text>, meant: Option<&str>, report: &mut Report) {
    let text = written.as_marked().trim_matches('/');
    let is_odd = |part: &str| ["", ".", ".."].contains(&part) || part.contains(['\n', '\r']);
    if text.split('/').any(is_odd) {
        let message = format!("{:?} is not a path in OpenBao", written.shown());
        report.add(VALUE_INVALID, written.span, message, "write names with one `/` between them");
    } else if let Some(meant) = meant {
        let help = format!("write `{}`", Text::from(meant).shown());
        report.add(OPENBAO_API_PATH, written.span, "this part of the API's path would be there twice", help);
    }
}
