//! How a node reaches OpenBao, and the join material that it fetches there.

mod claim;
pub mod join;
mod link;
pub mod rules;

pub use join::prep_unit;

use self::claim::Claim;
use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, OpenBao, Source, Template, UnitName, Units};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Maybe, OpenBaoLogin, OpenBaoSettings};
use crate::source::codes::{KEY_MISSING, VALUE_INVALID};
use crate::syntax::Text;

crate::diagnostic::codes! {
    LINK_ADDRESS = Error "openbao-link-address",
        "With a ticket, `openbao.address` is where the link listens. Anywhere but on loopback, it would fail to bind \
         or would offer the server to the node's network.";
}

const CA_FILE: &str = "openbao-ca.pem";

pub fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let (joins, gives_secrets) = (prep_unit(node).is_some(), node.secrets.values().any(|it| it.openbao.is_some()));
    let Some(settings) = &node.openbao else {
        if let (true, Some(join), None) = (joins, &node.join, &node.cluster.manifest.openbao) {
            let help = "add `openbao` with `address` and `login` at the top level";
            b.report.add(KEY_MISSING, join.span, "nothing says how to reach OpenBao", help);
        }
        return;
    };
    if !joins && !gives_secrets {
        return;
    }
    let claim = Claim::define(b, settings.span);
    b.out.openbao = connection(b, settings, claim.as_ref());
    let link = link::to_openbao(b, settings, claim.is_some());
    let login_units = settings.login.after.iter().cloned();
    let needed: Vec<Spanned<UnitName>> = login_units.chain(link).collect();
    // The task `main` starts units last, yet it may itself wait for a secret or for the claimed name.
    if (gives_secrets || claim.is_some()) && !needed.is_empty() {
        let start = Units { start: needed.iter().map(|unit| unit.value.clone()).collect(), ..Units::default() };
        b.step(TaskId::MAIN, Phase::Sources, step("start what OpenBao needs", Action::Units(start)), settings.span);
    }
    if joins {
        join::lower(b, claim.as_ref(), &needed);
    }
}

fn connection(b: &mut Builder<'_>, settings: &OpenBaoSettings, claim: Option<&Claim>) -> Option<OpenBao> {
    let login = &settings.login;
    let (ca, mount, role) = match claim {
        Some(claim) => (Some(b.node.cluster.node_file(CA_FILE)), claim.jwt_mount.raw(), Some(claim.role.raw())),
        None => (
            carry_ca(b, settings),
            login.mount.as_ref().map_or("jwt".into(), |mount| mount.raw()),
            required(b, &login.role, "role", login.span),
        ),
    };
    let jwt = match claim {
        Some(claim) if login.command.is_none() && login.file.is_none() => claim.login_command(b.node),
        _ => jwt_source(b, login)?,
    };
    Some(OpenBao {
        address: Text::from(settings.address.as_marked().trim_end_matches('/')).raw(),
        ca,
        namespace: settings.namespace.as_ref().map(|namespace| namespace.raw()),
        mount,
        role: role?,
        jwt,
    })
}

/// A setting that only a claim can stand in for.
fn required(b: &mut Builder<'_>, written: &Maybe<Text>, key: &str, map: Span) -> Option<Template> {
    if written.is_none() {
        let help = "add it: only an elastic pool can leave it to its claim";
        b.report.add(KEY_MISSING, map, format!("`{key}` is missing"), help).missing_from(map);
    }
    written.as_ref().map(|text| text.raw())
}

fn jwt_source(b: &mut Builder<'_>, login: &Spanned<OpenBaoLogin>) -> Option<Source> {
    b.exactly_one(&[("command", login.command.is_some()), ("file", login.file.is_some())], login.span);
    match &login.command {
        Some(command) => Some(Source::Command(b.command(command))),
        None => login.file.as_ref().map(|path| Source::File(path.value.clone())),
    }
}

fn carry_ca(b: &mut Builder<'_>, settings: &OpenBaoSettings) -> Option<AbsPath> {
    let source = settings.ca_source.as_ref()?;
    let bytes = b.sources.bytes(Spanned::new(source, source.span), b.report)?.value;
    let blocks = pem::parse_many(&bytes).unwrap_or_default();
    if blocks.is_empty() || blocks.iter().any(|block| block.tag() != "CERTIFICATE") {
        let message = format!("{source} is not a file of PEM certificates");
        b.report.add(VALUE_INVALID, source.span, message, "give the CA's certificate as PEM, without its key");
        return None;
    }
    let path = b.node.cluster.node_file(CA_FILE);
    b.file(path.clone(), File::new(bytes, source.span));
    Some(path)
}
