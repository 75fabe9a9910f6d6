//! `/etc/hosts`: the node's own name, and what `hosts` adds.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::blueprint::{Builder, File, Phase, TaskId, removal, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines};
use crate::profile::FirstBoot;
use crate::resolve::{Member, Node, OwnHosts};

/// Where Debian puts the machine's name.
const OWN_NAME: &str = "127.0.1.1";
/// Follows the address. No other writer of the file uses it, so an image's line for the same address is left alone.
const GAP: &str = " \t";

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let path = AbsPath::known("/etc/hosts");
    let written = node.settings.hosts.as_ref();
    let own = own_hosts(node, &path);
    let edits = if written.is_some_and(|hosts| hosts.cluster) {
        node.cluster.hosts_edits.answer(node.system().name, own, |own| edits(own, node.cluster.nodes()))
    } else {
        // Where no line of the image has the node's name, its own gives it the domain.
        let is_alone = own.domain.is_some() && !node.system().has_own_name_in_hosts && !node.member.elastic;
        edits(&own, is_alone.then_some(node.member))
    };
    if let Some(hosts) = written.filter(|_| node.system().first_boot == FirstBoot::CloudInit) {
        // Debian's images have cloud-init write the whole file on every boot.
        let settings = AbsPath::known(format!("/etc/cloud/cloud.cfg.d/99-{}-hosts.cfg", node.cluster.prefix()));
        b.file(settings, File::new("manage_etc_hosts: false\n".to_owned(), hosts.span));
    }
    if !edits.is_empty() {
        let edit = step(removal::HOSTS, Action::EditLines(EditLines { path, edits }));
        b.step(TaskId::MAIN, Phase::Identity, edit, written.map_or(node.span(), |hosts| hosts.span));
    }
}

fn own_hosts(node: &Node<'_>, path: &AbsPath) -> OwnHosts {
    let written = node.settings.hosts.as_ref();
    let domain = written.and_then(|hosts| hosts.domain.as_ref()).map(ToString::to_string);
    let has_line = node.system().has_own_name_in_hosts && !node.settings.files.contains_key(path);
    let own_name = node.name.as_literal().filter(|_| has_line).map(|name| {
        if written.is_some_and(|hosts| hosts.cluster) && !node.member.fixed_addresses().is_empty() {
            return Edit::CommentOut { field: 0, equals: OWN_NAME.into() };
        }
        let line = format!("{OWN_NAME} {}", names(name, domain.as_deref()).join(" "));
        Edit::Set { prefix: OWN_NAME.into(), line: line.as_str().into() }
    });
    let entries = written.iter().flat_map(|hosts| &hosts.entries).filter(|(_, names)| !names.is_empty());
    let entries = entries.map(|(address, names)| (address.0, names.iter().map(ToString::to_string).collect()));
    OwnHosts { own_name, domain, entries: entries.collect() }
}

/// The full name comes first, since that is what `hostname -f` gives.
fn names(node: &str, domain: Option<&str>) -> Vec<String> {
    let domain = domain.filter(|domain| !node.ends_with(&format!(".{domain}")));
    domain.map(|domain| format!("{node}.{domain}")).into_iter().chain([node.to_owned()]).collect()
}

fn edits<'a>(own: &OwnHosts, listed: impl IntoIterator<Item = &'a Member>) -> Arc<[Edit]> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for member in listed {
        for address in member.fixed_addresses() {
            lines.entry(address.value).or_default().extend(names(&member.name, own.domain.as_deref()));
        }
    }
    for (address, names) in &own.entries {
        lines.entry(*address).or_default().extend_from_slice(names);
    }
    let lines = lines.into_iter().map(|(address, names)| {
        let prefix = format!("{address}{GAP}");
        Edit::Set { line: format!("{prefix}{}", names.join(" ")).as_str().into(), prefix }
    });
    own.own_name.clone().into_iter().chain(lines).collect()
}
