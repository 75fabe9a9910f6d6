//! Rules over the order in which a node's units start.

use super::codes::*;
use super::graph::{Cause, Edge, Graph, Id};
use super::node::Node;
use super::unit::Unit;
use super::{deadlocks, stock};
use crate::diagnostic::{Code, Report, Span};

/// Each search costs as much as the whole graph, so a tangle is shown in part.
const MOST_CYCLES: usize = 16;

pub fn check<'a>(node: &Node, units: &[Unit<'a>], report: &mut Report) {
    let mut graph = Graph::over(&stock::GRAPH);
    if node.compiled.node.system().starts_cloud_init_late {
        graph.start_cloud_init_late();
    }
    let units: Vec<&Unit> = units.iter().filter(|unit| !unit.is_template()).collect();
    for unit in &units {
        graph.replace_stock(unit);
        for alias in unit.mentions(&["Alias"]).filter_map(|alias| unit.resolve(alias)).filter(|_| unit.is_enabled) {
            graph.alias(alias, unit.name);
        }
    }
    let mounts: Vec<&str> = units.iter().filter(|unit| unit.kind() == "mount").map(|unit| unit.name).collect();
    let mut own = Vec::new();
    for unit in &units {
        let id = graph.add(unit);
        graph.vertices[id].span = Some(unit.span);
        own.push(id);
        if !mounts.is_empty() {
            graph.add_mounts(unit, &mounts);
        }
        // The image's unit says what wants it. Nearly always that is this target.
        if !unit.is_whole && unit.is_enabled && unit.kind() == "service" {
            let from = graph.id("multi-user.target");
            graph.starts.push(Edge { from, to: id, owner: id, cause: Cause::Implied });
        }
    }
    for (target, wanted) in node.linked_wants() {
        let from = graph.id(target.to_owned());
        let to = graph.id(wanted.to_owned());
        graph.starts.push(Edge { from, to, owner: to, cause: Cause::Implied });
    }
    graph.order_targets();
    let mut boot = vec![graph.id("graphical.target")];
    if node.has_cloud_init() {
        boot.push(graph.id("cloud-init.target"));
        endless_waits(&graph, &units, boot[0], report);
        deadlocks::check(node, &graph, &boot, report);
    }
    after_bootstrap(node, &units, report);

    let everything = vec![true; graph.vertices.len()];
    if graph.cycle(&everything).is_none() {
        return;
    }
    let networkd = node.may_use_networkd().then(|| graph.id("systemd-networkd-wait-online.service"));
    let mut search = Search { graph, report, left: MOST_CYCLES };
    // A unit that is not enabled is there to be started some time, and stopping follows the same order.
    let roots: Vec<Id> = boot.into_iter().chain(own).collect();
    search.run(UNIT_CYCLE, roots.clone());
    search.run(UNIT_CYCLE_NETWORKD, roots.into_iter().chain(networkd).collect());
}

struct Search<'a, 'r> {
    graph: Graph<'a>,
    report: &'r mut Report,
    left: usize,
}

impl Search<'_, '_> {
    /// Reports the cycles among the units that `roots` start. The edge that is blamed is removed, so that one wrong
    /// line is reported once, however many cycles pass through it.
    fn run(&mut self, code: &'static Code, roots: Vec<Id>) {
        let started = self.graph.reach(&self.graph.starts, roots);
        while let Some(mut cycle) = self.graph.cycle(&started).filter(|_| self.left > 0) {
            self.left -= 1;
            let blamed = (0..cycle.len()).max_by_key(|&turn| self.blame(&self.graph.waits[cycle[turn]])).unwrap_or(0);
            cycle.rotate_left(blamed);
            self.describe(code, &cycle.iter().map(|&at| self.graph.waits[at]).collect::<Vec<_>>());
            self.graph.waits.remove(cycle[0]);
        }
    }

    /// The place in the manifest that brings an edge.
    fn span(&self, edge: &Edge) -> Option<Span> {
        let owner = self.graph.vertices[edge.owner].span?;
        match edge.cause {
            // A stock unit's own lines have no place, though the manifest may add a drop-in to it.
            Cause::Written(mention) | Cause::Wanted(mention) => {
                Some(mention.span()).filter(|&span| span != Span::default())
            }
            Cause::Default | Cause::Implied => Some(owner),
        }
    }

    /// The likeliest mistake is an order that was written, and most of all one against a unit of the image.
    fn blame(&self, edge: &Edge) -> (bool, bool, bool, Option<Span>) {
        let span = self.span(edge);
        let meets_stock = [edge.from, edge.to].iter().any(|&id| self.graph.vertices[id].span.is_none());
        (span.is_some(), matches!(edge.cause, Cause::Written(_)), meets_stock, span)
    }

    fn describe(&mut self, code: &'static Code, cycle: &[Edge]) {
        let name = |id: Id| &*self.graph.vertices[id].name;
        let first = &cycle[0];
        let chain: Vec<&str> = cycle.iter().map(|edge| name(edge.to)).collect();
        let lead = if code.name == UNIT_CYCLE.name {
            "ordering cycle"
        } else {
            "ordering cycle, if the image enables systemd-networkd"
        };
        let message = format!("{lead}: {} waits for {}", name(first.from), chain.join(", which waits for "));
        let is_default = |edge: &&Edge| matches!(edge.cause, Cause::Default) && self.span(edge).is_some();
        let help = if ["cloud-final.service", "cloud-init.target"].contains(&name(first.to)) {
            format!(
                "remove this: {} follows multi-user.target, and units start after the first boot's setup anyway",
                name(first.to)
            )
        } else if let Some(default) = cycle.iter().find(is_default) {
            format!("remove this order, or set DefaultDependencies=no in {}", name(default.owner))
        } else {
            "remove one After= or Before= of the cycle".to_owned()
        };
        let related: Vec<_> =
            cycle[1..].iter().filter_map(|edge| Some((self.span(edge)?, self.explain(edge)))).collect();
        let diagnostic = self.report.add(code, self.span(first).unwrap_or_default(), message, help);
        for (span, label) in related.into_iter().take(MOST_CYCLES) {
            diagnostic.also(span, label);
        }
    }

    fn explain(&self, edge: &Edge) -> String {
        let from = &self.graph.vertices[edge.from].name;
        let to = &self.graph.vertices[edge.to].name;
        match edge.cause {
            Cause::Written(_) | Cause::Implied => format!("{from} waits for {to}"),
            Cause::Wanted(_) => format!("{from} wants {to}, and so waits for it"),
            Cause::Default => format!("{from} waits for {to} by default"),
        }
    }
}

fn after_bootstrap(node: &Node, units: &[&Unit], report: &mut Report) {
    for unit in units {
        for after in unit.mentions(&["After"]).filter(|after| node.is_bootstrap(&after.item.text)) {
            let message = format!("{} waits for {}, which starts it and may wait for it", unit.name, after.item.text);
            report.add(UNIT_HOLDS_BOOT, after.span(), message, "remove this: units start only once the node is set up");
        }
    }
}

/// cloud-init's last stage follows `multi-user.target`, so a unit that never gets ready holds it back at each boot.
fn endless_waits(graph: &Graph, units: &[&Unit], boot: Id, report: &mut Report) {
    let mut awaited: Option<(Vec<bool>, Vec<bool>)> = None;
    for unit in units.iter().filter(|unit| unit.is("Type", &["notify", "notify-reload", "forking", "dbus"]).is_some()) {
        let timeout = unit.settings.iter().rfind(|found| matches!(found.key, "TimeoutStartSec" | "TimeoutSec"));
        let Some(timeout) =
            timeout.filter(|found| unit.seconds(found.key).is_some_and(|span| span == 0.0 || span.is_infinite()))
        else {
            continue;
        };
        let (started, awaited) = awaited.get_or_insert_with(|| {
            let direct = graph.waits.iter().filter(|edge| graph.vertices[edge.from].name == "multi-user.target");
            let mut awaited = vec![false; graph.vertices.len()];
            for edge in direct {
                awaited[edge.to] = true;
            }
            (graph.reach(&graph.starts, [boot]), awaited)
        });
        if graph.find(unit.name).is_some_and(|id| started[id] && awaited[id]) {
            let message =
                format!("{} can wait without end, while multi-user.target and cloud-init wait for it", unit.name);
            let help = "set a timeout; or DefaultDependencies=no, After=basic.target, and Conflicts= and Before=shutdown.target";
            report.add(UNIT_HOLDS_BOOT, timeout.span(), message, help);
        }
    }
}
