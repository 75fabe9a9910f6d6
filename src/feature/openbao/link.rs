//! dumbpipe links: a local port that leads to a server behind NAT. systemd restarts one that dies.

use std::net::SocketAddrV4;

use crate::blueprint::{Builder, File, Phase, TaskId};
use crate::bundle::{AbsPath, Check, Hole, Mode, Source, Transform, UnitName};
use crate::diagnostic::Spanned;
use crate::manifest::OpenBaoSettings;
use crate::resolve::Node;
use crate::syntax::Text;
use crate::syntax::unit::{self, UnitFile};

pub const TICKET_FILE: &str = "openbao-ticket";

pub fn dumbpipe(node: &Node<'_>) -> String {
    let mut named = node.settings.provided.programs.iter().chain(node.settings.downloads.keys());
    let path = named.find(|path| path.ends_with("/dumbpipe"));
    path.map_or_else(|| format!("{}/dumbpipe", node.system().bin_dir), ToString::to_string)
}

/// Begins the unit of a link to `target`.
pub fn unit(node: &Node<'_>, target: &str) -> UnitFile {
    let unit = UnitFile::new(&format!("{} node: the link to {target}", node.cluster.prefix())).detached();
    let unit = unit.needs("network-online.target").unit("StartLimitIntervalSec", 0);
    unit.service("Restart", "always").service("RestartSec", 2).installed()
}

/// Where a link listens for this URL, which must be an IPv4 loopback address.
fn local_end(url: &str) -> Option<SocketAddrV4> {
    let address: SocketAddrV4 = url.split_once("://")?.1.trim_end_matches('/').parse().ok()?;
    (address.ip().is_loopback() && address.port() != 0).then_some(address)
}

/// Adds the link to OpenBao, if there is a ticket for one.
pub(super) fn lower(b: &mut Builder<'_>, settings: &OpenBaoSettings, is_claimed: bool) -> Option<Spanned<UnitName>> {
    let node = b.node;
    let written = settings.ticket.as_ref().filter(|_| !is_claimed);
    if written.is_none() && !is_claimed {
        return None;
    }
    let origin = written.map_or(settings.address.span, |ticket| ticket.span);
    let Some(address) = settings.address.as_literal().and_then(local_end) else {
        let message = "with a ticket, the address is the link's own end, and this is no IPv4 loopback address and port";
        let help = "write `https://127.0.0.1:18200`, and give the server's certificate the IP name 127.0.0.1";
        b.report.add(super::LINK_ADDRESS, settings.address.span, message, help).also(origin, "the ticket");
        return None;
    };
    let connect = [dumbpipe(node), "connect-tcp".to_owned(), "--addr".to_owned(), address.to_string()];
    let ticket_file = node.cluster.node_file(TICKET_FILE);
    let (command, reads) = match written.and_then(|ticket| ticket.as_literal()) {
        Some(ticket) => (unit::command(connect.iter().map(String::as_str).chain([ticket])), None),
        None => {
            if let Some(ticket) = written {
                write_ticket(b, ticket, &ticket_file);
            }
            let script = r#"until [ -s "$0" ]; do sleep 1; done; exec "$@" "$(tr -d '[:space:]' <"$0")""#;
            let shell = ["/bin/sh", "-c", script, &ticket_file];
            (unit::command(shell.into_iter().chain(connect.iter().map(String::as_str))), Some(ticket_file))
        }
    };
    let name = node.cluster.service("openbao-link");
    let file = unit(node, "OpenBao").service("ExecStart", command).because(origin);
    let unit = b.unit(&name, file, origin);
    unit.reads.extend(reads);
    unit.uses.push(dumbpipe(node));
    Some(Spanned::new(name, origin))
}

fn write_ticket(b: &mut Builder<'_>, ticket: &Spanned<Text>, path: &AbsPath) {
    b.refuse_secret_argument(ticket, ticket.span);
    let hole = Hole::new(Source::Text(ticket.raw())).then(Transform::Trim).checked(Check::Ticket);
    let checked = b.hole("openbao.ticket", hole, ticket.span);
    b.file(path.clone(), File::new(checked, ticket.span).with_mode(Mode::SECRET).in_task(TaskId::MAIN, Phase::Sources));
}
