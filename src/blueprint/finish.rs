//! Decides who writes each file, orders the steps, and keeps the holes that are used.

use std::collections::BTreeSet;

use super::{Blueprint, Builder, HOLE_CYCLE, Phase, PlannedTask, TaskId, executor, step};
use crate::bundle::{AbsPath, Action, Edit, HoleName, Mode, Owner, Render, Source, Step, Template};
use crate::diagnostic::Spanned;
use crate::source::codes::BOOT_VALUE_MISPLACED;

impl Builder<'_> {
    pub fn finish(mut self) -> Blueprint {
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
            let (late_task, has_holes) = (self.late_task(holes()), holes().next().is_some());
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
        let is_home = |(name, user): (&Spanned<_>, &crate::manifest::User)| match &user.home {
            Some(home) => path.is_under(home),
            None => path.is_under("/home") && path.is_under(&format!("/home/{name}")),
        };
        ["/run", "/tmp", "/var/run"].iter().any(|volatile| path.is_under(volatile))
            || settings.mount_of(path).is_some()
|| settings.links.keys().any(|link| path.is_under(link))
            || settings.users.iter().any(is_home)
            // Ignition's spec 3.3 drops the setuid, setgid and sticky bits.
            || settings.files.get(path).and_then(|file| file.mode).is_some_and(|written| written.mode.bits() > 0o777)
    }

    fn order_steps(&mut self) {
        let mut steps = std::mem::take(&mut self.steps);
        steps.sort_by_key(|(_, phase, _)| *phase);
        let cluster = self.node.cluster;
        let empty = |task: TaskId| PlannedTask { unit: task.unit(cluster), steps: Vec::new() };
        for (task, phase, step) in steps {
            if task == TaskId::MAIN && phase < Phase::Units {
                self.refuse_late_holes(&step);
            }
            let planned = self.out.tasks.entry(task).or_insert_with(|| empty(task));
            // Several settings may ask for one folder or link. Of a folder's, the manifest's own comes last and counts.
            let is_shared = matches!(step.action, Action::Directory(_) | Action::Link(_));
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
        let holes = templates_of(&step.action).into_iter().flat_map(Template::holes);
        if let Some(late) = holes.into_iter().find(|name| self.late_task([&***name]).is_some()) {
            let message = format!("`{late}` is only known once the node has joined, and this comes before that");
            self.report.add(BOOT_VALUE_MISPLACED, step.span, message, "use it in a file, a service or a later `stage`");
        }
    }

    fn keep_used_holes(&mut self) {
        let in_steps =
            self.out.steps().flat_map(|step| templates_of(&step.action)).chain(self.out.environment.values());
        let in_files = self.out.files.values().flat_map(|file| file.content.holes());
        let named: BTreeSet<&HoleName> = in_steps.flat_map(Template::holes).chain(in_files).collect();
        let mut kept = Vec::new();
        let mut circular = Vec::new();
        for (name, definition) in self.closure(named.into_iter().map(|name| &**name)) {
            let inputs = self.closure(self.inputs_of(&definition.hole).map(|input| &**input));
            if inputs.iter().any(|(input, _)| *input == name) {
                circular.push((name.clone(), definition.origin));
            }
            let mut hole = definition.hole.clone();
            hole.secret |= inputs.iter().any(|(_, input)| input.hole.secret);
            kept.push((name.clone(), hole, definition.carried.clone().map(|secret| (secret, definition.origin))));
        }
        for (name, origin) in circular {
            let message = format!("`{name}` is needed in order to find itself");
            self.report.add(HOLE_CYCLE, origin, message, "take one of the values from a file instead");
        }
        for (name, hole, carried) in kept {
            self.out.holes.insert(name, hole);
            self.out.secrets.extend(carried);
        }
        if !self.out.holes.values().any(|hole| matches!(hole.source, Source::Openbao { .. })) {
            self.out.openbao = None;
        }
    }
}

fn templates_of(action: &Action) -> Vec<&Template> {
    match action {
        Action::Exec(exec) => {
            exec.command.iter().chain(&exec.unless).chain(&exec.recover).chain(exec.environment.values()).collect()
        }
        Action::EditLines(file) => file
            .edits
            .iter()
            .filter_map(|edit| if let Edit::Set { line, .. } = edit { Some(line) } else { None })
            .collect(),
        _ => Vec::new(),
    }
}
