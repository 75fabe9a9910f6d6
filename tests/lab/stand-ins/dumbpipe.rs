//! dumbpipe without relays: `/etc/stand-ins/tickets/TICKET` holds the address that a ticket leads to.

use std::net::{SocketAddr, TcpListener};

use crate::{Outcome, require, system};

pub fn connect(address: &str, ticket: &str) -> Outcome {
    let fits = !ticket.is_empty() && ticket.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    require(fits, format!("{ticket:?} is not a ticket"))?;
    let target: SocketAddr = system::read(&format!("/etc/stand-ins/tickets/{ticket}"))?.trim().parse()?;
    system::forward(&TcpListener::bind(address.parse::<SocketAddr>()?)?, target)
}
