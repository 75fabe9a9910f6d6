//! Gives each node its part of the cluster's pod ranges, and keeps it there.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::Network;
use crate::bundle::Family;
use crate::diagnostic::{Report, Span, Spanned};
use crate::resolve::Member;
use crate::resolve::lock::Lock;

crate::diagnostic::codes! {
    RANGE_TOO_SMALL = Fatal "range-too-small",
        "The pod range cannot give every node a part, or a range has too few addresses for Kubernetes or for the CNI \
         plugins to start.";
    POD_RANGE_OUTSIDE = Fatal "pod-range-outside",
        "A node's `podRanges` must lie inside `network.pods`, one for each family. Pods outside it would be masqueraded, \
         and not routed.";
    POD_RANGES_OVERLAP = Fatal "pod-ranges-overlap",
        "Two nodes would hand out the same pod addresses. A range in the lock file counts, since its node may be running.";
    POD_RANGE_UNUSED = Fatal "pod-range-unused",
        "With meshd, the distribution's own CNI or an elastic pool, the cluster hands out pod ranges as nodes register, \
         so a node's `podRanges` would not be the ones that it gets.";
}

pub(super) fn assign(network: &Network, members: &mut [Member], lock: &mut Lock, report: &mut Report) {
    let written: Vec<_> = members.iter_mut().map(|member| std::mem::take(&mut member.pod_ranges)).collect();
    if network.hands_out_ranges {
        for range in written.iter().filter_map(|ranges| ranges.first()) {
            let help = "remove `podRanges`, or use `cni: bridge` without meshd and without elastic pools";
            report.add(POD_RANGE_UNUSED, range.span, "the cluster hands out this node's pod range", help);
        }
        return;
    }
    if network.ranges_are_whole {
        for ranges in &written {
            check_written(network, ranges, report);
        }
    }
    let locked = std::mem::take(&mut lock.pod_ranges);
    let freed = std::mem::take(&mut lock.freed_ranges);
    let mut families = BTreeSet::new();
    for pods in network.pods.iter().filter(|pods| families.insert(Family::of(pods.addr()))) {
        let mut pool = Pool::new(**pods, *network.node_prefix(pods));
        let mut ranges = pool.keep(members, &written, &locked, report);
        // What is still in use overlaps itself, and so stays out of the list.
        for range in freed.iter().chain(locked.values().flatten()) {
            pool.free(*range);
        }
        let mut unserved = None;
        for (member, range) in members.iter().zip(&mut ranges).filter(|(_, range)| range.is_none()) {
            *range = pool.allocate().map(|range| Spanned::new(range, member.name.span));
            unserved = unserved.or(range.is_none().then_some(member.name.span));
        }
        if let Some(node) = unserved.filter(|_| network.ranges_are_whole && pool.is_divisible()) {
            let message = format!("{pods} has no /{} left for one of the {} nodes", pool.prefix, members.len());
            let help = "widen `network.pods`, or give each node less with `network.nodePrefix`";
            report.add(RANGE_TOO_SMALL, pods.span, message, help).also(node, "the first node without a range");
        }
        // A stand-in keeps `node.podRanges` from failing as well, after the error.
        for (member, range) in members.iter_mut().zip(ranges) {
            member.pod_ranges.push(range.unwrap_or(*pods));
        }
        lock.freed_ranges.extend(pool.freed);
    }
    let ranges_of = |member: &Member| member.pod_ranges.iter().map(|range| range.value).collect();
    lock.pod_ranges = members.iter().map(|member| (member.name.to_string(), ranges_of(member))).collect();
}

fn check_written(network: &Network, ranges: &[Spanned<IpNet>], report: &mut Report) {
    let mut families = BTreeSet::new();
    for range in ranges {
        let family = Family::of(range.addr());
        let (message, help) = match network.pods_of(family) {
            _ if !families.insert(family) => ("is the node's second pod range of its family".into(), "keep one"),
            None => ("is of a family that `network.pods` lacks".into(), "remove it, or add the family there"),
            Some(pods) if !pods.contains(&range.value) => (
                format!("is not inside the cluster's pod range {pods}"),
                "choose a part of that range, or leave it out",
            ),
            Some(_) if range.max_prefix_len() - range.prefix_len() < 2 => {
                let message = format!("{range} has no room for a gateway and a pod");
                report.add(RANGE_TOO_SMALL, range.span, message, "use a shorter prefix");
                continue;
            }
            Some(_) => continue,
        };
        let pods = network.pods_of(family).unwrap_or(&network.pods[0]);
        report.add(POD_RANGE_OUTSIDE, range.span, format!("{range} {message}"), help).also(pods.span, "the pod range");
    }
}

/// Ranges of one family that do not overlap, by their first address.
struct Disjoint<T>(BTreeMap<u128, (u128, T)>);

impl<T> Disjoint<T> {
    /// The last address and the value of a range that overlaps this one.
    fn overlap(&self, range: IpNet) -> Option<&(u128, T)> {
        let before = self.0.range(..=number(range.broadcast())).next_back();
        before.map(|(_, found)| found).filter(|(last, _)| *last >= number(range.network()))
    }

    fn insert(&mut self, range: IpNet, value: T) {
        self.0.insert(number(range.network()), (number(range.broadcast()), value));
    }
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// One of the cluster's pod ranges, as it is divided.
struct Pool {
    pods: IpNet,
    prefix: u8,
    /// With the place that claims each.
    taken: Disjoint<Span>,
    resting: Disjoint<()>,
    /// The ranges of `resting`, oldest first.
    freed: VecDeque<IpNet>,
    /// No part before this address is both unused and never freed.
    next: Option<u128>,
}

impl Pool {
    fn new(pods: IpNet, prefix: u8) -> Self {
        let taken = Disjoint(BTreeMap::new());
        let resting = Disjoint(BTreeMap::new());
        Self { pods, prefix, taken, resting, freed: VecDeque::new(), next: Some(number(pods.network())) }
    }

    fn is_divisible(&self) -> bool {
        (self.pods.prefix_len()..=self.pods.max_prefix_len()).contains(&self.prefix)
    }

    /// Each member's range, where the manifest or else the lock file has one.
    fn keep(
        &mut self,
        members: &[Member],
        written: &[Vec<Spanned<IpNet>>],
        locked: &BTreeMap<String, Vec<IpNet>>,
        report: &mut Report,
    ) -> Vec<Option<Spanned<IpNet>>> {
        let pods = self.pods;
        let inside = |ranges: &Vec<Spanned<IpNet>>| ranges.iter().find(|range| pods.contains(&range.value)).copied();
        let mut ranges: Vec<_> = written.iter().map(inside).collect();
        for range in ranges.iter().flatten() {
            if let Some(other) = self.claim(*range) {
                let message = format!("{range} overlaps another node's pod range");
                let help = "give each node a range of its own, or leave `podRanges` out";
                report.add(POD_RANGES_OVERLAP, range.span, message, help).also(other, "the other");
            }
        }
        for (member, range) in members.iter().zip(&mut ranges).filter(|(_, range)| range.is_none()) {
            let mut held = locked.get(&*member.name.value).into_iter().flatten();
            let Some(held) = held.find(|range| pods.contains(*range)) else { continue };
            let held = *range.insert(Spanned::new(*held, member.name.span));
            if let Some(other) = self.claim(held) {
                let message = format!("this overlaps {held}, which the lock file gives to `{}`", member.name);
                let help = "choose another range, or remove that node from the lock file and provision it again";
                report.add(POD_RANGES_OVERLAP, other, message, help).also(held.span, "that node");
            }
        }
        ranges
    }

    /// Takes the range, or gives the place of one that is in its way.
    fn claim(&mut self, range: Spanned<IpNet>) -> Option<Span> {
        let other = self.taken.overlap(*range).map(|(_, span)| *span);
        if other.is_none() {
            self.taken.insert(*range, range.span);
        }
        other
    }

    fn free(&mut self, range: IpNet) {
        if self.pods.contains(&range) && self.end_of_obstacle(range).is_none() {
            self.resting.insert(range, ());
            self.freed.push_back(range);
        }
    }

    fn end_of_obstacle(&self, range: IpNet) -> Option<u128> {
        self.taken.overlap(range).map(|found| found.0).max(self.resting.overlap(range).map(|found| found.0))
    }

    /// The first part that was never used or, when there is none, one of the range that has rested longest.
    fn allocate(&mut self) -> Option<IpNet> {
        if !self.is_divisible() {
            return None;
        }
        loop {
            while let Some(part) = self.next.and_then(|start| self.part_at(start)) {
                let obstacle = self.end_of_obstacle(part);
                self.next = obstacle.unwrap_or_default().max(number(part.broadcast())).checked_add(1);
                if obstacle.is_none() {
                    self.taken.insert(part, Span::default());
                    return Some(part);
                }
            }
            let oldest = number(self.freed.pop_front()?.network());
            self.resting.0.remove(&oldest);
            self.next = Some(oldest);
        }
    }

    /// The part of a node's size that holds this address.
    fn part_at(&self, address: u128) -> Option<IpNet> {
        let address: IpAddr = match self.pods {
            IpNet::V4(_) => Ipv4Addr::from_bits(address.try_into().ok()?).into(),
            IpNet::V6(_) => Ipv6Addr::from_bits(address).into(),
        };
        IpNet::new(address, self.prefix).ok().map(|part| part.trunc()).filter(|part| self.pods.contains(part))
    }
}
