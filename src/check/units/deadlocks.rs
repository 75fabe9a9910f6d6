//! Commands of cloud-init's that wait for what waits for them.

use super::graph::{Graph, Id};
use super::node::Node;
use crate::bundle::file_name;
use crate::diagnostic::{Report, Span};
use crate::source::Tree;

crate::diagnostic::codes! {
    COMMAND_DEADLOCK = Error "cloud-init-deadlock",
        "A `runcmd` or `bootcmd` runs inside one of cloud-init's units, and waits for something that waits for that \
         unit. The first boot never ends.";
}

/// Each list of commands, and the unit that runs it.
const STAGES: [(&str, &str); 2] = [("runcmd", "cloud-final.service"), ("bootcmd", "cloud-init-network.service")];
/// Each search costs as much as the whole graph.
const MOST_WAITS: usize = 200;

pub fn check(node: &Node, graph: &Graph, boot: &[Id], report: &mut Report) {
    let Some(raw) = &node.compiled.node.settings.cloud_init else { return };
    for (key, stage) in STAGES {
        let Some(own) = graph.find(stage) else { continue };
        let commands = raw.0.get(key).into_iter().flat_map(Tree::items);
        let waits = commands
            .flat_map(|command| awaited(&script_of(node, command)).into_iter().map(|unit| (unit, command.span)));
        for (unit, span) in waits.take(MOST_WAITS) {
            if blocks(graph, boot, &unit, own) {
                report_wait(key, stage, &unit, span, graph, report);
            }
        }
    }
}

/// A unit that is not in the graph is taken for an ordinary service of the image.
fn blocks(graph: &Graph, boot: &[Id], unit: &str, stage: Id) -> bool {
    let Some(id) = graph
        .find(unit)
        .or_else(|| graph.find("basic.target").filter(|_| !unit.starts_with("systemd-") && unit.ends_with(".service")))
    else {
        return false;
    };
    // An order holds a unit back only while the other has a job.
    let has_job = graph.reach(&graph.starts, boot.iter().copied().chain([id]));
    let waits: Vec<_> = graph.waits.iter().filter(|edge| has_job[edge.to]).copied().collect();
    graph.reach(&waits, [id])[stage]
}

fn report_wait(key: &str, stage: &str, unit: &str, span: Span, graph: &Graph, report: &mut Report) {
    let (message, help) = match unit {
        WHOLE_BOOT => (format!("`{key}` runs inside cloud-init, and this waits for that to end"), "remove the wait"),
        _ => (format!("`{key}` runs inside {stage}, and waits for {unit}, which waits for that"), "add `--no-block`"),
    };
    let declared = graph.find(unit).and_then(|id| graph.vertices[id].span);
    report.add(COMMAND_DEADLOCK, span, message, help).also(declared.unwrap_or(span), "the unit");
}

const WHOLE_BOOT: &str = "cloud-init.target";

/// The command as a shell would get it, followed by the manifest's script that it runs, if there is one.
fn script_of(node: &Node, command: &Tree) -> String {
    let line = command.items().iter().filter_map(Tree::as_str).collect::<Vec<_>>().join(" ");
    let program = line.split_whitespace().find(|word| !["sh", "bash", "-c", "-e"].contains(&file_name(word)));
    let is_detached = line.trim_end().ends_with('&');
    let script = program.filter(|_| !is_detached).and_then(|program| node.compiled.blueprint.files.get(program));
    let text = script.map(|file| String::from_utf8_lossy(&file.content.shown()).into_owned()).unwrap_or_default();
    // A line of a script that has conditions or here-documents may never run.
    let is_straight = !text.contains("<<") && !text.lines().any(|line| line.starts_with([' ', '\t']));
    if is_straight { format!("{line}\n{text}") } else { line }
}

/// The units for which a script plainly waits.
fn awaited(script: &str) -> Vec<String> {
    let mut units = Vec::new();
    let lines = script.lines().take_while(|line| !line.contains("<<")).filter(|line| !line.trim_end().ends_with('&'));
    for command in lines.flat_map(|line| line.split([';', '&'])).filter(|command| !command.contains("||")) {
        let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let words: Vec<&str> =
            words.skip_while(|word| ["sudo", "sh", "bash", "-c"].contains(&file_name(word))).collect();
        let Some((program, rest)) = words.split_first() else { continue };
        let has = |flag: &str| rest.contains(&flag);
        let mut plain = rest
            .iter()
            .copied()
            .filter(|word| !word.starts_with('-'))
            .take_while(|word| !word.contains(['>', '|', '#']));
        match (file_name(program), plain.next()) {
            ("cloud-init", Some("status")) if has("--wait") || has("-w") => units.push(WHOLE_BOOT.to_owned()),
            ("systemctl", Some("is-system-running")) if has("--wait") => units.push(WHOLE_BOOT.to_owned()),
            ("systemctl", Some(verb)) if !has("--no-block") && !has("--user") => {
                let starts = ["start", "restart", "reload-or-restart"].contains(&verb);
                if starts || verb == "enable" && has("--now") {
                    units.extend(
                        plain.map(|name| if name.contains('.') { name.to_owned() } else { format!("{name}.service") }),
                    );
                }
            }
            _ => {}
        }
    }
    units
}
