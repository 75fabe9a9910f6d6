//! Rules over bonds, bridges, VLANs and routes.

use std::collections::{BTreeMap, BTreeSet};

use super::interfaces::{GATEWAY_OUTSIDE_SUBNET, INTERFACE_MTU};
use crate::blueprint::CHOICE_UNCLEAR;
use crate::bundle::Family;
use crate::diagnostic::{Report, Span, Spanned};
use crate::manifest::{Interface, InterfaceName, Map, Master, Vlan};

crate::diagnostic::codes! {
    LINK_INVALID = Error "interface-stack",
        "A bond, bridge or VLAN cannot be made as it is written: a member has an address or two owners, a tag is used \
         twice, or interfaces lie on each other in a circle.";
    NOT_VLAN = Warning "interface-not-vlan",
        "A name such as `bond0.30` makes no VLAN. Unless something else makes it, the entry matches nothing.";
    ROUTE_INVALID = Error "route-invalid",
        "A route leads through the interface itself or an address of another family, or is a second default route.";
}

type Interfaces = Map<InterfaceName, Interface>;

/// That of Ethernet.
const USUAL_MTU: u16 = 1500;

pub(super) fn check(all: &Interfaces, report: &mut Report) {
    let mut members = BTreeMap::new();
    let mut tags = BTreeMap::new();
    for (name, interface) in all {
        check_kind(all, name, interface, report);
        for member in interface.members() {
            if let Some(other) = members.insert(&member.value, member.span) {
                let message = format!("{member} is a member twice");
                report.add(LINK_INVALID, member.span, message, "keep one of the two").also(other, "also here");
            }
            check_member(interface, member, &all[member], report);
        }
        if let Some(vlan) = &interface.vlan {
            if let Some(other) = tags.insert((&vlan.link.value, vlan.id.0), vlan.id.span) {
                let message = format!("{} carries VLAN {} twice", vlan.link, vlan.id.0);
                report
                    .add(LINK_INVALID, vlan.id.span, message, "give one entry all its addresses")
                    .also(other, "also here");
            }
            check_vlan(all, interface, vlan, report);
        }
        check_routes(interface, report);
    }
    check_circles(all, report);
}

fn check_kind(all: &Interfaces, name: &Spanned<InterfaceName>, interface: &Interface, report: &mut Report) {
    let Interface { bond, vlan, bridge, mac, .. } = interface;
    let spans = [bond.as_ref().map(|it| it.span), vlan.as_ref().map(|it| it.span), bridge.as_ref().map(|it| it.span)];
    let kinds: Vec<Span> = spans.into_iter().flatten().collect();
    if let [first, second, ..] = kinds[..] {
        let message = "this has more than one of `bond`, `vlan`, `bridge`";
        report.add(CHOICE_UNCLEAR, second, message, "give each an entry of its own").also(first, "the other");
    }
    if let Some(mac) = mac.filter(|_| !interface.is_card()) {
        let message = format!("`mac` finds a card, and {name} is none");
        report.add(LINK_INVALID, mac.span, message, "move it to the entry of the card below");
    }
    if let Some(bond) = bond.as_ref().filter(|bond| bond.members.is_empty() && !report.has_errors()) {
        report.add(LINK_INVALID, bond.span, "the bond has no members", "list its cards under `members`");
    }
    if let Some((link, tag)) = name.rsplit_once('.').filter(|(_, tag)| tag.parse::<u16>().is_ok())
        && interface.is_card()
        && mac.is_none()
        && !report.has_errors()
    {
        // Nothing else can make a VLAN on what only the bundle makes.
        let code =
            if all.iter().any(|(own, it)| *own.value == *link && !it.is_card()) { LINK_INVALID } else { NOT_VLAN };
        report.add(
            code,
            name.span,
            format!("the name {name} makes no VLAN"),
            format!("add `vlan: {{id: {tag}, link: {link}}}`"),
        );
    }
}

fn check_member(upper: &Interface, name: &Spanned<InterfaceName>, member: &Interface, report: &mut Report) {
    let own = [
        member.addresses.first().map(|it| it.span),
        member.dhcp.filter(|dhcp| dhcp.value).map(|it| it.span),
        member.routes.keys().next().map(|it| it.span),
        member.search.first().map(|it| it.span),
    ];
    if let Some(span) = own.into_iter().flatten().next() {
        let message = format!("{name} is a member of another interface, and so has no addresses of its own");
        report.add(LINK_INVALID, span, message, "move this to the bond or bridge").also(name.span, "a member");
    }
    if member.bridge.is_some() || upper.bond.is_some() && !member.is_card() {
        let help = "a bond takes cards; a bridge takes cards, bonds and VLANs";
        report.add(LINK_INVALID, name.span, format!("{name} cannot be a member of this"), help);
    }
    if let Some((own, wanted)) = member.mtu.zip(upper.mtu).filter(|(own, wanted)| own.value < wanted.value) {
        let message = format!("{name} has a smaller MTU than the interface on top of it");
        report
            .add(INTERFACE_MTU, own.span, message, format!("use {wanted}, or leave it out"))
            .also(wanted.span, "that one's");
    }
}

fn check_vlan(all: &Interfaces, interface: &Interface, vlan: &Vlan, report: &mut Report) {
    let link = &all[&vlan.link];
    if let Some(Master::Bond(bond)) = &link.master {
        let message = format!("{} gives all its traffic to the bond {bond}", vlan.link);
        report.add(LINK_INVALID, vlan.link.span, message, format!("write `link: {bond}`"));
    }
    // A VLAN takes its link's, and a bridge its smallest port's.
    let below = std::iter::successors(Some(link), |it| all.get(it.lower().next().filter(|_| it.bond.is_none())?));
    let most = match below.take(all.len().min(8)).find(|it| it.mtu.is_some() || it.uses_dhcp()) {
        Some(lower) => lower.mtu.map_or(u16::MAX, |mtu| mtu.value),
        None => USUAL_MTU,
    };
    if let Some(mtu) = interface.mtu.filter(|mtu| mtu.value > most) {
        let message = format!("a VLAN cannot have a larger MTU than its link, and {} has {most}", vlan.link);
        report.add(INTERFACE_MTU, mtu.span, message, format!("give {} `mtu: {mtu}` too", vlan.link));
    }
}

fn check_routes(interface: &Interface, report: &mut Report) {
    for (to, via) in &interface.routes {
        let family = Family::of(via.0);
        if to.0.prefix_len() == 0 {
            report.add(ROUTE_INVALID, to.span, "this is a default route", format!("write `gateways: [{via}]`"));
        } else if Family::of(to.0.addr()) != family {
            report.add(
                ROUTE_INVALID,
                via.span,
                format!("{via} is not of the family of {to}"),
                "write a router of that family",
            );
        } else if interface.subnets(family).any(|own| own.addr() == via.0) {
            report.add(ROUTE_INVALID, via.span, format!("{via} is the interface's own address"), "write the router's");
        } else if !interface.reaches(via.0) && !interface.is_automatic(family) && !report.has_errors() {
            let help = "correct it, or move the route to the interface whose subnet holds it";
            report.add(GATEWAY_OUTSIDE_SUBNET, via.span, format!("{via} is in no subnet of this interface"), help);
        }
    }
}

fn check_circles(all: &Interfaces, report: &mut Report) {
    // One search from each that no earlier search has passed.
    let mut finished = BTreeSet::new();
    for start in all.keys() {
        let mut on_path = BTreeSet::new();
        let mut open = vec![(start, false)];
        while let Some((name, is_leaving)) = open.pop() {
            if is_leaving {
                on_path.remove(name);
                finished.insert(name);
            } else if on_path.contains(name) {
                report.add(LINK_INVALID, name.span, format!("{name} lies on itself"), "name a card here");
                return;
            } else if !finished.contains(name) {
                on_path.insert(name);
                open.push((name, true));
                open.extend(all[name].lower().map(|lower| (lower, false)));
            }
        }
    }
}
