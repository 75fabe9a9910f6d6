//! How a node reaches OpenBao.

pub mod link;
pub mod rules;

use crate::blueprint::{Builder, File, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, OpenBao, Source, Template, UnitName, Units};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Maybe, OpenBaoLogin, OpenBaoSettings};
use crate::resolve::Node;
use crate::source::codes::{KEY_MISSING, VALUE_INVALID};
use crate::syntax::Text;

crate::diagnostic::codes! {
    LINK_ADDRESS = Fatal "openbao-link-address",
        "With a ticket, `openbao.address` is where the link listens. Anywhere but on loopback, it would fail to bind \
         or would offer the server to the node's network.";
}

pub const CA_FILE: &str = "openbao-ca.pem";

/// How to sign in, where the machine says that in place of the manifest. It then holds the CA and the ticket too.
pub struct Login {
    pub mount: Template,
    pub role: Template,
    /// Used unless the manifest names a source.
    pub jwt: Source,
}

/// Connects a node whose `secrets` come from OpenBao.
pub fn lower(b: &mut Builder<'_>) {
    if let Some(settings) = &b.node.openbao
        && gives_secrets(b.node)
    {
        connect(b, settings, None);
    }
}

fn gives_secrets(node: &Node<'_>) -> bool {
    node.secrets.values().any(|secret| secret.openbao.is_some())
}

/// Tells the executor how to reach OpenBao, and gives the units that must run for that.
pub fn connect(
    b: &mut Builder<'_>,
    settings: &Spanned<OpenBaoSettings>,
    claim: Option<Login>,
) -> Vec<Spanned<UnitName>> {
    let is_claimed = claim.is_some();
    b.out.openbao = connection(b, settings, claim);
    let link = link::lower(b, settings, is_claimed);
    let needed: Vec<Spanned<UnitName>> = settings.login.after.iter().cloned().chain(link).collect();
    // The task `main` starts units last, yet it may itself wait for a secret or for the claimed name.
    if (gives_secrets(b.node) || is_claimed) && !needed.is_empty() {
        let start = Units { start: needed.iter().map(|unit| unit.value.clone()).collect(), ..Units::default() };
        b.step(TaskId::MAIN, Phase::Sources, step("start what OpenBao needs", Action::Units(start)), settings.span);
    }
    needed
}

fn connection(b: &mut Builder<'_>, settings: &OpenBaoSettings, claim: Option<Login>) -> Option<OpenBao> {
    let login = &settings.login;
    let (ca, mount, role) = match &claim {
        Some(claim) => (Some(b.node.cluster.node_file(CA_FILE)), claim.mount.clone(), Some(claim.role.clone())),
        None => (
            carry_ca(b, settings),
            login.mount.as_ref().map_or("jwt".into(), |mount| mount.raw()),
            required(b, &login.role, "role", login.span),
        ),
    };
    let jwt = match claim {
        Some(claim) if login.command.is_none() && login.file.is_none() => claim.jwt,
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
pub fn required(b: &mut Builder<'_>, written: &Maybe<Text>, key: &str, map: Span) -> Option<Template> {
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
