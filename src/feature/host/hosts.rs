//! `/etc/hosts`: the node's own name, and what `hosts` adds.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::blueprint::{Builder, File, Phase, TaskId, removal, step};
use crate::bundle::{AbsPath, Action, Edit, EditLines};
use crate::manifest::HostsFile;
use crate::profile::FirstBoot;
use crate::resolve::Node;

/// Where Debian puts the machine's name.
const OWN_NAME: &str = "127.0.1.1";
/// Follows the address. No other writer of the file uses it, so an image's line for the same address is left alone.
const GAP: &str = " \t";

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let path = AbsPath::known("/etc/hosts");
    let written = node.settings.hosts.as_ref();
    let mut edits = Vec::new();
    if let Some(name) = node.name.as_literal()
        && node.system().has_own_name_in_hosts
        && !node.settings.files.contains_key(&path)
    {
        let is_listed = written.is_some_and(|hosts| hosts.cluster) && !node.member.fixed_addresses().is_empty();
        edits.push(if is_listed {
            Edit::CommentOut { field: 0, equals: OWN_NAME.into() }
        } else {
            let line = format!("{OWN_NAME} {}", names(name, written.map(|it| &it.value)).join(" "));
            Edit::Set { prefix: OWN_NAME.into(), line: line.as_str().into() }
        });
    }
    if let Some(hosts) = written {
        for (address, names) in lines(node, hosts) {
            let prefix = format!("{address}{GAP}");
            edits.push(Edit::Set { line: format!("{prefix}{}", names.join(" ")).as_str().into(), prefix });
        }
        if node.system().first_boot == FirstBoot::CloudInit {
            // Debian's images have cloud-init write the whole file on every boot.
            let settings = AbsPath::known(format!("/etc/cloud/cloud.cfg.d/99-{}-hosts.cfg", node.cluster.prefix()));
            b.file(settings, File::new("manage_etc_hosts: false\n".to_owned(), hosts.span));
        }
    }
    if !edits.is_empty() {
        let edit = step(removal::HOSTS, Action::EditLines(EditLines { path, edits }));
        b.step(TaskId::MAIN, Phase::Identity, edit, written.map_or(node.span(), |hosts| hosts.span));
    }
}

/// The full name comes first, since that is what `hostname -f` gives.
fn names(node: &str, hosts: Option<&HostsFile>) -> Vec<String> {
    let domain = hosts.and_then(|hosts| hosts.domain.as_ref()).filter(|domain| !node.ends_with(&format!(".{domain}")));
    domain.map(|domain| format!("{node}.{domain}")).into_iter().chain([node.to_owned()]).collect()
}

fn lines(node: &Node<'_>, hosts: &HostsFile) -> BTreeMap<IpAddr, Vec<String>> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    // Where no line of the image has the node's name, its own gives it the domain.
    let is_alone = hosts.domain.is_some() && !node.system().has_own_name_in_hosts && !node.member.elastic;
    let members =
        if hosts.cluster { node.cluster.nodes().collect() } else { Vec::from_iter(is_alone.then_some(node.member)) };
    for member in members {
        for address in member.fixed_addresses() {
            lines.entry(address.value).or_default().extend(names(&member.name, Some(hosts)));
        }
    }
    for (address, names) in hosts.entries.iter().filter(|(_, names)| !names.is_empty()) {
        lines.entry(address.0).or_default().extend(names.iter().map(ToString::to_string));
    }
    lines
}
