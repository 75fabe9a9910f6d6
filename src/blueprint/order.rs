//! Orders the steps of `main` so that none waits for what only a later one brings, and reports where no order can.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::AddedStep;
use super::holes::Definition;
use super::providers::{Certainty, Providers, joined};
use super::{Builder, Graph, Phase, TaskId, mentions};
use crate::bundle::{Action, HoleName, Source, file_name, logical_lines, path_below};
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
    /// The manifest's own boot-time secrets and facts, among these holes and behind them.
    pub(super) fn declared_holes(&self, names: Vec<&str>) -> Vec<(&HoleName, &Definition)> {
        let is_declared = |origin| self.node.secrets.keys().chain(self.node.facts.keys()).any(|it| it.span == origin);
        let mut holes = self.hole_graph().behind(names);
        holes.retain(|(_, definition)| definition.carried.is_none() && is_declared(definition.origin));
        holes
    }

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
        let mut awaited = BTreeMap::new();
        for at in (0..self.steps.len()).filter(|&at| self.is_before_units(at)) {
            let holes = self.providers.holes_of(&self.steps[at].step.action);
            for (name, definition) in self.builder.declared_holes(holes) {
                awaited.entry(name).or_insert((definition, Vec::new())).1.push(at);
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
        let paths = self.providers.unbrought_paths(source);
        let makers = paths.iter().filter_map(|path| Some((path, self.unit_that_makes(path)?)));
        // A command also names programs and folders that a unit merely uses as well.
        let is_file = matches!(source, Source::File(_));
        let mut makers = makers.filter(|(_, (.., certainty))| is_file || *certainty > Certainty::Guess);
        if let Some((path, (unit, span, certainty))) = makers.next() {
            let (code, verb) = match certainty {
                Certainty::Certain if is_file => (BOOT_VALUE_UNREACHABLE, "writes"),
                _ => (BOOT_VALUE_TOO_EARLY, "seems to write"),
            };
            let message = format!("this waits for `{name}` before any unit starts, and {unit} {verb} {path}");
            let help = format!("let the program that needs it read the file itself, or {HELP}");
            report.add(code, waiting, message, help).also(span, "starts later");
            return;
        }
        if let Some((unit, span)) = self.unit_that_answers(source) {
            let message = format!("this waits for `{name}` before any unit starts, and that seems to ask {unit}");
            report.add(BOOT_VALUE_TOO_EARLY, waiting, message, HELP).also(span, "starts later");
            return;
        }
        let may_bring = |texts: &[String]| match source {
            Source::File(_) | Source::Credential(_) => {
                paths.iter().any(|path| texts.iter().any(|text| mentions::names(text, path)))
            }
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

    /// The manifest's own units that start after values are awaited, each with its text.
    fn late_units(&self) -> impl Iterator<Item = (String, Span, String)> {
        let node = self.builder.node;
        let services = node.settings.services.iter();
        let services = services.map(|(name, service)| (format!("{name}.service"), name.span, service_text(service)));
        let units = node.settings.units.iter().filter_map(|(name, unit)| {
            let lines = logical_lines(unit.content.as_ref()?).into_iter().map(|line| line.text + "\n");
            Some((name.to_string(), name.span, lines.collect::<String>()))
        });
        // These are started before any value is awaited.
        let is_early = |name: &str| node.openbao.iter().flat_map(|it| &it.login.after).any(|unit| *unit.value == *name);
        services.chain(units).filter(move |(name, ..)| !is_early(name))
    }

    /// A unit that writes `path`, or names it.
    fn unit_that_makes(&self, path: &str) -> Option<(String, Span, Certainty)> {
        let judged = self.late_units().filter_map(|(name, span, text)| {
            let is_in = |key: &str, parent: &str| text.lines().any(|line| makes_folder_of(line, key, parent, path));
            let (is_in_runtime, is_in_state) =
                (is_in("RuntimeDirectory=", "/run"), is_in("StateDirectory=", "/var/lib"));
            let texts = self.providers.with_scripts(text);
            if is_in_runtime || texts.iter().any(|text| mentions::writes(text, path)) {
                return Some((name, span, Certainty::Certain));
            }
            if is_in_state {
                return Some((name, span, Certainty::Likely));
            }
            texts.iter().any(|text| mentions::names(text, path)).then_some((name, span, Certainty::Guess))
        });
        judged.max_by_key(|(.., certainty)| *certainty)
    }

    /// A unit that names the port which a value's command asks on this machine.
    fn unit_that_answers(&self, source: &Source) -> Option<(String, Span)> {
        let Source::Command(words) = source else { return None };
        let texts = self.providers.with_scripts(joined(words));
        let rests =
            texts.iter().flat_map(|text| ["localhost:", "127.0.0.1:", "[::1]:"].map(|host| text.split_once(host)));
        let port = rests
            .flatten()
            .find_map(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u16>().ok())?;
        let names_port = |text: &String| mentions::words(text).any(|word| word.parse() == Ok(port));
        let mut units = self.late_units();
        units
            .find(|(.., text)| self.providers.with_scripts(text.clone()).iter().any(names_port))
            .map(|(name, span, _)| (name, span))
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

/// Whether the directive is `key`, and has systemd make the folder below `parent` in which `path` lies.
fn makes_folder_of(directive: &str, key: &str, parent: &str, path: &str) -> bool {
    let Some(folders) = directive.strip_prefix(key) else { return false };
    folders.split_whitespace().any(|folder| path_below(path, &format!("{parent}/{folder}")).is_some())
}
