//! Pictures of a node's boot order and of the cluster's address plan, as Mermaid or DOT.

use std::collections::{BTreeMap, BTreeSet};

use crate::blueprint::Compiled;
use crate::bundle::Action;
use crate::resolve::{Addresses, Cluster};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Language {
    /// GitHub and GitLab draw it in Markdown
    #[default]
    Mermaid,
    /// For Graphviz
    Dot,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Solid,
    Dashed,
}

#[derive(Default)]
pub struct Graph {
    /// Each box's lines of text.
    boxes: Vec<Vec<String>>,
    /// Places in `boxes`, by first line.
    places: BTreeMap<String, usize>,
    arrows: BTreeSet<(usize, usize, Line)>,
}

impl Graph {
    /// A solid arrow leads to what waits, and a dashed one to what a task starts. A task's box lists its steps.
    pub fn boot_order(compiled: &Compiled<'_>) -> Self {
        let mut graph = Self::default();
        let blueprint = &compiled.blueprint;
        for task in blueprint.tasks.values() {
            let runner = graph.place(&task.unit);
            for (index, step) in task.steps.iter().enumerate() {
                graph.boxes[runner].push(format!("{}. {}", index + 1, step.name));
                if let Action::Units(units) = &step.action {
                    for unit in &units.start {
                        graph.arrow(&task.unit, unit, Line::Dashed);
                    }
                }
            }
        }
        // Nearly everything has these, so they tell nothing.
        let is_routine = |unit: &str| ["basic.target", "shutdown.target"].contains(&unit);
        for (first, then) in crate::check::ordering(compiled) {
            if !is_routine(&first) && !is_routine(&then) {
                graph.arrow(&first, &then, Line::Solid);
            }
        }
        graph
    }

    /// A solid arrow leads to a part of a range, and a dashed one to a part that is chosen at boot.
    pub fn address_plan(cluster: &Cluster) -> Self {
        let mut graph = Self::default();
        let top = format!("cluster {}", cluster.name());
        graph.place(&top);
        let mut ranges = Vec::new();
        if let Some(network) = &cluster.network {
            for (kind, list) in
                [("pods", &network.pods), ("services", &network.services), ("nodes", &network.node_ranges)]
            {
                ranges.extend(list.iter().map(|range| (kind, range.value, format!("{kind} {range}"))));
            }
        }
        for (_, _, label) in &ranges {
            graph.arrow(&top, label, Line::Solid);
        }
        let hands_out = cluster.network.as_ref().is_some_and(|network| network.hands_out_ranges);
        for member in &cluster.members {
            let name = format!("{}{}", if member.elastic { "pool " } else { "" }, member.name);
            let place = graph.place(&name);
            let is_auto = matches!(member.addresses, Addresses::Auto(_));
            let lines = &mut graph.boxes[place];
            lines.extend(cluster.kubernetes.is_some().then(|| member.role.name().to_owned()));
            lines.extend(is_auto.then(|| "address found at boot".to_owned()));
            lines.extend(member.fixed_addresses().iter().map(ToString::to_string));
            lines.extend(member.pod_ranges.iter().map(|range| format!("pods {range}")));
            if ranges.is_empty() {
                graph.arrow(&top, &name, Line::Solid);
            }
            for (kind, range, label) in &ranges {
                let (is_fixed, is_late) = match *kind {
                    "pods" => (member.pod_ranges.iter().any(|own| range.contains(&own.value)), hands_out),
                    "nodes" => (member.fixed_addresses().iter().any(|own| range.contains(&own.value)), is_auto),
                    _ => (false, false),
                };
                if is_fixed || is_late {
                    graph.arrow(label, &name, if is_fixed { Line::Solid } else { Line::Dashed });
                }
            }
        }
        graph
    }

    fn place(&mut self, name: &str) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.boxes.push(vec![name.to_owned()]);
            self.boxes.len() - 1
        })
    }

    fn arrow(&mut self, from: &str, to: &str, line: Line) {
        let arrow = (self.place(from), self.place(to), line);
        self.arrows.insert(arrow);
    }

    pub fn write(&self, language: Language) -> String {
        let boxes = self.boxes.iter().enumerate().map(|(place, lines)| match language {
            Language::Mermaid => {
                format!(
                    "  n{place}[\"{}\"]\n",
                    lines.iter().map(|it| mermaid_text(it)).collect::<Vec<_>>().join("<br>")
                )
            }
            Language::Dot => {
                format!("  n{place} [label=\"{}\"]\n", lines.iter().map(|it| dot_text(it) + "\\l").collect::<String>())
            }
        });
        let arrows = self.arrows.iter().map(|(from, to, line)| match (language, line) {
            (Language::Mermaid, Line::Solid) => format!("  n{from} --> n{to}\n"),
            (Language::Mermaid, Line::Dashed) => format!("  n{from} -.-> n{to}\n"),
            (Language::Dot, Line::Solid) => format!("  n{from} -> n{to}\n"),
            (Language::Dot, Line::Dashed) => format!("  n{from} -> n{to} [style=dashed]\n"),
        });
        let body: String = boxes.chain(arrows).collect();
        match language {
            Language::Mermaid => format!("flowchart LR\n{body}"),
            Language::Dot => format!("digraph {{\n  rankdir=LR\n  node [shape=box]\n{body}}}\n"),
        }
    }
}

fn mermaid_text(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " -./:@".contains(c);
    text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

fn dot_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
