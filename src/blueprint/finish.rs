//! Decides who writes each file, orders the steps, and keeps the holes that are used.

use std::collections::BTreeSet;

use super::builder::AddedStep;
use super::{Blueprint, Builder, HOLE_CYCLE, Phase, PlannedTask, TaskId, executor, step};
use crate::bundle::{
    AbsPath, Action, Hole, HoleGraph, Mode, Owner, Render, Source, Step, Template, holes_in, past_the_root,
};
use crate::diagnostic::Spanned;
use crate::profile::layout;
use crate::source::codes::BOOT_VALUE_MISPLACED;

impl Builder<'_> {
    pub fn finish(mut self) -> Blueprint {
        self.link_shortcuts();
        executor::lower(&mut self);
        self.finish_units();
        self.assign_files();
        self.order_steps();
        self.keep_used_holes();
        self.out
    }

    fn assign_files(&mut self) {
        let mut files = std::mem::take(&mut self.out.files);
        for (path, file) in &mut files {
            let holes = || file.content.holes().map(|name| &**name);
            let late_task = self.late_task(holes());
            let has_holes = holes().next().is_some();
            let mode =
                *file.mode.get_or_insert(if self.secret_among(holes()).is_some() { Mode::SECRET } else { Mode::FILE });
            if file.written_in.is_none()
                && (has_holes || file.owner != Owner::default() || self.is_beyond_carriers(path))
            {
                file.written_in = Some((late_task.unwrap_or(TaskId::MAIN), Phase::Files));
            }
            if let Some((task, phase)) = &file.written_in {
                let action = Action::Render(Render { path: path.clone(), mode, owner: file.owner.clone() });
                let image = *phase == Phase::Repositories && !has_holes;
                self.step(
                    *task,
                    *phase,
                    Step { repeat: file.repeat, image, ..step(format!("write {path}"), action) },
                    file.origin,
                );
            }
        }
        self.out.files = files;
    }

    /// Whether a carrier would write the path too early, or cannot give the same result as the others.
    fn is_beyond_carriers(&self, path: &AbsPath) -> bool {
        let settings = &self.node.settings;
        let real = self.node.real_path(path);
        let has_stock_home = |name: &str| {
            self.node.system().accounts.user(name).is_some() && self.node.user(name).is_some_and(|it| it.home.is_none())
        };
        layout::is_volatile(&real)
            || self.node.is_on_disk(path)
            || self.node.link_above(path).is_some()
            || self.node.residents_around(&real).any(|name| !has_stock_home(name))
            // Ignition's spec 3.3 drops the setuid, setgid and sticky bits.
            || settings.files.get(path).and_then(|file| file.mode).is_some_and(|written| written.mode.bits() > 0o777)
    }

    fn order_steps(&mut self) {
        let mut steps = std::mem::take(&mut self.steps);
        steps.sort_by_key(|added| added.phase);
        let mut steps = self.order_by_needs(steps);
        self.watch_values(&mut steps);
        let cluster = self.node.cluster;
        let empty = |task: TaskId| PlannedTask { unit: task.unit(cluster), steps: Vec::new() };
        let mut shared_names = BTreeSet::new();
        for AddedStep { task, phase, mut step } in steps {
            // The executor refuses a link that climbs past the root, so it is told where the kernel would lead.
            if let Action::Link(link) = &mut step.value.action
                && let Some(rest) = past_the_root(&link.path, &link.target)
            {
                link.target = format!("/{rest}");
            }
            if task == TaskId::MAIN && phase < Phase::Units {
                self.refuse_late_holes(&step);
            }
            let planned = self.out.tasks.entry(task).or_insert_with(|| empty(task));
            // Several settings may ask for one folder or link. Of a folder's, the manifest's own comes last and counts.
            let is_shared = matches!(step.action, Action::Directory(_) | Action::Link(_))
                && !shared_names.insert(step.name.clone());
            match planned.steps.iter().take_while(|_| is_shared).find(|earlier| earlier.name == step.name) {
                Some(_) if matches!(step.action, Action::Directory(_)) => {
                    planned.steps.retain(|earlier| earlier.name != step.name);
                    planned.steps.push(step);
                }
                Some(earlier) if *earlier == step => {}
                _ => planned.steps.push(step),
            }
        }
        for &task in &self.tasks {
            self.out.tasks.entry(task).or_insert_with(|| empty(task));
        }
    }

    fn refuse_late_holes(&mut self, step: &Spanned<Step>) {
        let holes = step.action.templates().into_iter().flat_map(Template::holes);
        if let Some(late) = holes.into_iter().find(|name| self.late_task([&***name]).is_some()) {
            let message = format!("`{late}` is only known once the node has joined, and this comes before that");
            self.report.add(BOOT_VALUE_MISPLACED, step.span, message, "use it in a file, a service or a later `stage`");
        }
    }

    fn keep_used_holes(&mut self) {
        let in_steps = self.out.steps().flat_map(|step| step.action.templates()).chain(self.out.environment.values());
        let in_files = self.out.files.values().flat_map(|file| file.content.holes());
        let named: BTreeSet<&str> = holes_in(in_steps).chain(in_files.map(|name| &**name)).collect();
        let graph = HoleGraph { holes: &self.holes, openbao: self.out.openbao.as_ref() };
        for (name, definition) in graph.behind(named) {
            if graph.is_circular(name) {
                let message = format!("`{name}` is needed in order to find itself");
                self.report.add(HOLE_CYCLE, definition.origin, message, "take one of the values from a file instead");
            }
            self.out.holes.insert(name.clone(), Hole { secret: graph.is_secret(name), ..definition.hole.clone() });
            self.out.hole_origins.insert(name.clone(), definition.origin);
            if let Some(secret) = &definition.carried {
                self.out.secrets.insert(secret.clone(), definition.origin);
            }
        }
        if !self.out.holes.values().any(|hole| matches!(hole.source, Source::Openbao { .. })) {
            self.out.openbao = None;
        }
    }
}
