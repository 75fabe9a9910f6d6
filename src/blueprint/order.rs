//! Orders the steps of `main` so that none waits for what only a later one brings, and reports where no order can.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::AddedStep;
use super::holes::Definition;
use super::providers::{Certainty, Providers};
use super::{Builder, Graph, Phase, TaskId, mentions};
use crate::bundle::{AbsPath, Action, HoleName, Source, file_name, logical_lines, path_below};
use crate::diagnostic::{Report, Span};
use crate::manifest::Service;

crate::diagnostic::codes! {
    BOOT_VALUE_UNREACHABLE = Error "boot-value-unreachable",
        "The first boot waits for a secret or fact, and what brings that value can only come after the wait: a unit of \
         the bundle, a later command, or a step that needs the same value. It would wait for ever.";
    BOOT_VALUE_TOO_EARLY = Warning "boot-value-too-early",
        "The first boot waits for a secret or fact that a later command, unit or file seems to bring about. If so, it \
         would wait for ever.";
}

/// Programs whose use in two commands says nothing about their order.
const GENERAL_PROGRAMS: [&str; 9] = ["sh", "bash", "env", "cat", "echo", "printf", "curl", "python3", "systemctl"];

const HELP: &str =
    "bring the value about in a `run` command of stage `early`, or in the `command` of the secret or fact";

impl Builder<'_> {
    /// `steps` are in the order of their phases.
    pub(super) fn order_by_needs(&mut self, steps: Vec<AddedStep>) -> Vec<AddedStep> {
        let node = self.node;
        let has_early = steps.iter().any(|added| added.phase == Phase::Early);
        if !has_early && node.secrets.is_empty() && node.facts.is_empty() {
            return steps;
        }
        let mut found = Report::default();
        let order = Ordering { builder: self, providers: Providers::new(self, &steps), steps: &steps }.find(&mut found);
        self.report.append(found);
        let mut steps: Vec<Option<AddedStep>> = steps.into_iter().map(Some).collect();
        order.into_iter().filter_map(|at| steps[at].take()).collect()
    }
}

struct Ordering<'a> {
    builder: &'a Builder<'a>,
    providers: Providers<'a>,
    steps: &'a [AddedStep],
}

impl<'a> Ordering<'a> {
    /// Whether the step runs before the bundle's units start, and with them every other task.
    fn is_before_units(&self, at: usize) -> bool {
        self.steps[at].task == TaskId::MAIN && self.steps[at].phase < Phase::Units
    }

    fn find(&self, report: &mut Report) -> Vec<usize> {
        let all = 0..self.steps.len();
        let kept = |at| if self.is_before_units(at) { self.providers.kept_before(at) } else { Vec::new() };
        let mut graph = Graph(all.clone().map(kept).collect());
        for needs in &mut graph.0 {
            needs.retain(|&need| self.is_before_units(need));
        }
        let mut edges = Vec::new();
        for (name, (definition, waiting)) in self.awaited() {
            let needs = self.providers.of_source(&definition.hole.source);
            if needs.iter().all(|(_, certainty)| *certainty == Certainty::Guess) {
                self.look_for_late_maker(name, definition, waiting[0], report);
            }
            for (need, certainty) in needs {
                edges.extend(waiting.iter().map(|&step| (certainty, step, need, name, definition.origin)));
            }
        }
        // Where edges close a circle, the least certain gives way.
        edges.sort_by_key(|(certainty, ..)| std::cmp::Reverse(*certainty));
        let mut reported = BTreeSet::new();
        for (certainty, step, need, name, origin) in edges {
            let is_ordered = self.is_before_units(need) && graph.follow(step, need);
            if !is_ordered && certainty != Certainty::Guess && reported.insert(name) {
                self.report_circle(name, origin, step, need, certainty, report);
            }
        }
        for at in all.clone().filter(|&at| self.steps[at].phase == Phase::Early) {
            let Action::Exec(exec) = &self.steps[at].step.action else { continue };
            for need in self.providers.of_early_command(&exec.command) {
                if self.is_before_units(need) {
                    graph.follow(at, need);
                }
            }
        }
        // A command may rely on all that usually comes before it, so it stays, and what needs it moves behind it.
        let last_command =
            |at: usize| graph.reach(at).into_iter().rfind(|&it| it > at && self.steps[it].phase == Phase::Commands);
        let mut usual: Vec<usize> = all.collect();
        usual.sort_by_cached_key(|&at| last_command(at).map_or((at, false), |command| (command, true)));
        graph.sorted(usual)
    }

    /// The manifest's own values that are awaited before the units start, each with the steps that wait for it.
    fn awaited(&self) -> BTreeMap<&'a HoleName, (&'a Definition, Vec<usize>)> {
        let node = self.builder.node;
        let declared: BTreeSet<Span> = node.secrets.keys().chain(node.facts.keys()).map(|name| name.span).collect();
        let mut awaited = BTreeMap::new();
        for at in (0..self.steps.len()).filter(|&at| self.is_before_units(at)) {
            let holes = self.providers.holes_of(&self.steps[at].step.action);
            for (name, definition) in self.builder.hole_graph().behind(holes) {
                if declared.contains(&definition.origin) && definition.carried.is_none() {
                    awaited.entry(name).or_insert((definition, Vec::new())).1.push(at);
                }
            }
        }
        awaited
    }

    fn report_circle(
        &self,
        name: &str,
        origin: Span,
        step: usize,
        need: usize,
        certainty: Certainty,
        report: &mut Report,
    ) {
        let code = if certainty == Certainty::Certain { BOOT_VALUE_UNREACHABLE } else { BOOT_VALUE_TOO_EARLY };
        let (waiting, needed) = (&self.steps[step].step, &self.steps[need].step);
        let message = if self.is_before_units(need) {
            format!("`{name}` needs the step \"{}\", which itself waits for `{name}`", needed.name)
        } else {
            format!("`{name}` is awaited before any unit starts, and needs the later step \"{}\"", needed.name)
        };
        let help = "take the value from the image or from plain `files`; list a program that the image has under \
                    `provided.programs`";
        report.add(code, origin, message, help).also(needed.span, "needed first").also(waiting.span, "waits for it");
    }

    /// Looks among the commands and units that come after `step` for one that may be meant to bring the value.
    fn look_for_late_maker(&self, name: &str, definition: &Definition, step: usize, report: &mut Report) {
        let waiting = self.steps[step].step.span;
        let source = &definition.hole.source;
        if let Source::File(path) = source
            && let Some((unit, span, certainty)) = self.unit_that_makes(path)
        {
            let (code, verb) = match certainty {
                Certainty::Certain => (BOOT_VALUE_UNREACHABLE, "writes"),
                _ => (BOOT_VALUE_TOO_EARLY, "seems to write"),
            };
            let message = format!("this waits for `{name}` before any unit starts, and {unit} {verb} {path}");
            let help = format!("let the program that needs it read the file itself, or {HELP}");
            report.add(code, waiting, message, help).also(span, "starts later");
            return;
        }
        let may_bring = |texts: &[String]| match source {
            Source::File(path) => texts.iter().any(|text| mentions::names(text, path)),
            Source::Command(words) => {
                let program = mentions::words(&texts[0]).next().map(file_name).unwrap_or_default();
                !GENERAL_PROGRAMS.contains(&program)
                    && words.first().is_some_and(|it| file_name(&it.to_string()) == program)
            }
            _ => false,
        };
        if let Some((at, _)) = self.providers.commands().find(|(at, texts)| *at > step && may_bring(texts)) {
            let command = &self.steps[at].step;
            let message = format!("this waits for `{name}` before the step \"{}\"", command.name);
            let help = format!("if the value comes from that command, {HELP}");
            report.add(BOOT_VALUE_TOO_EARLY, waiting, message, help).also(command.span, "runs later");
        }
    }

    /// One of the manifest's own units that writes `path`, or names it.
    fn unit_that_makes(&self, path: &AbsPath) -> Option<(String, Span, Certainty)> {
        let node = self.builder.node;
        let services = node.settings.services.iter();
        let services = services.map(|(name, service)| (format!("{name}.service"), name.span, service_text(service)));
        let units = node.settings.units.iter().filter_map(|(name, unit)| {
            let lines = logical_lines(unit.content.as_ref()?).into_iter().map(|line| line.text + "\n");
            Some((name.to_string(), name.span, lines.collect::<String>()))
        });
        // These are started before any value is awaited.
        let is_early = |name: &str| node.openbao.iter().flat_map(|it| &it.login.after).any(|unit| *unit.value == *name);
        let judged = services.chain(units).filter(|(name, ..)| !is_early(name)).filter_map(|(name, span, text)| {
            let has_folder = text.lines().any(|line| makes_folder_of(line, path));
            let texts = self.providers.with_scripts(text);
            if has_folder || texts.iter().any(|text| mentions::writes(text, path)) {
                return Some((name, span, Certainty::Certain));
            }
            texts.iter().any(|text| mentions::names(text, path)).then_some((name, span, Certainty::Guess))
        });
        judged.max_by_key(|(.., certainty)| *certainty)
    }
}

/// A service's command and flags on one line, then its variables and directives.
fn service_text(service: &Service) -> String {
    let mut words: Vec<String> = service.command.words().iter().map(|word| word.shown()).collect();
    for (flag, values) in &service.flags.0 {
        words.extend(values.0.items().iter().filter_map(|value| Some(format!("--{flag} {}", value.as_str()?))));
    }
    let mut lines = vec![words.join(" ")];
    lines.extend(service.environment.values().map(|value| value.shown()));
    for (key, values) in service.directives.0.iter().flat_map(|(_, section)| &section.0) {
        lines.extend(values.iter().map(|value| format!("{key}={value}")));
    }
    lines.join("\n")
}

/// Whether the directive has systemd make, for as long as the unit runs, the folder in which `path` lies.
fn makes_folder_of(directive: &str, path: &str) -> bool {
    let Some(folders) = directive.strip_prefix("RuntimeDirectory=") else { return false };
    folders.split_whitespace().any(|folder| path_below(path, &format!("/run/{folder}")).is_some())
}
