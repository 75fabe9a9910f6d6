//! The file systems that a node mounts: by `mounts`, fstab, mount units and cloud-init.

use super::{MOUNT_NOEXEC, SETTING_OVERRIDDEN, directives, in_order, settings};
use crate::blueprint::Compiled;
use crate::bundle::is_within;
use crate::check::files::{Format, KnownFile};
use crate::diagnostic::{Report, Span, Spanned};
use crate::distribution::rules::raw;
use crate::source::Tree;

struct Mount {
    point: String,
    /// With commas between them.
    options: String,
    span: Span,
}

impl Mount {
    fn has(&self, option: &str) -> bool {
        self.options.split(',').any(|each| each == option)
    }

    /// `user` and `users` imply `noexec`, and a later `exec` takes it back.
    fn bars_programs(&self) -> bool {
        let mut deciding = self.options.split(',').filter(|it| ["exec", "noexec", "user", "users"].contains(it));
        deciding.next_back().is_some_and(|last| last != "exec")
    }
}

pub(super) fn check(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    let node = &compiled.node;
    let mut mounts: Vec<Mount> = Vec::new();
    let entries = settings(in_order(files, Format::Fstab));
    mounts.extend(entries.map(|it| Mount {
        point: it.setting.key.clone(),
        options: it.setting.value.clone(),
        span: it.span(),
    }));
    let of_cloud_init = node.settings.cloud_init.iter().filter_map(|raw| raw.0.get("mounts")).flat_map(Tree::items);
    for entry in of_cloud_init {
        let field = |at: usize| entry.items().get(at).and_then(Tree::as_str).unwrap_or_default().trim_end_matches('/');
        mounts.push(Mount { point: field(1).to_owned(), options: field(3).to_owned(), span: entry.span });
    }
    mounts.retain(|mount| !mount.point.is_empty() && !mount.has("noauto"));
    for mount in &mounts {
        if let Some(own) = node.settings.mounts.keys().find(|own| *own.value == *mount.point) {
            let message = format!("the unit that `mounts` makes for {own} takes the place of this entry");
            report.add(SETTING_OVERRIDDEN, mount.span, message, "keep one of the two").also(own.span, "the other");
        }
    }
    for unit in directives(compiled, |name| name.ends_with(".mount"), &["Where", "Options"]).values() {
        let last = |key: &str| unit.iter().rfind(|directive| directive.0 == key);
        let Some(point) = last("Where") else { continue };
        let options = last("Options").map(|options| options.1.clone()).unwrap_or_default();
        let own = node.settings.mounts.iter().find(|(own, _)| *own.value == *point.1);
        let option =
            own.and_then(|(_, own)| own.options.iter().find(|it| it.contains("noexec") || it.contains("user")));
        let span = option.map_or(last("Options").unwrap_or(point).span, |option| option.span);
        mounts.push(Mount { point: point.1.trim_end_matches('/').to_owned(), options, span });
    }
    if !mounts.iter().any(Mount::bars_programs) {
        return;
    }
    for program in programs(compiled) {
        let path = node.real_path(&program);
        let holders = mounts.iter().filter(|mount| is_within(&path, &mount.point));
        if let Some(mount) = holders.max_by_key(|mount| mount.point.len()).filter(|mount| mount.bars_programs()) {
            let message = format!("{} is mounted with `noexec`, and the node runs {program} from it", mount.point);
            let help = "remove the option, or put the programs on another file system";
            report.add(MOUNT_NOEXEC, mount.span, message, help).also(program.span, "because of this");
        }
    }
}

/// The programs that the node runs, and the folders in which its distribution keeps some.
fn programs(compiled: &Compiled<'_>) -> Vec<Spanned<String>> {
    let node = &compiled.node;
    let mut programs = raw::program_folders(node);
    let commands = node.settings.run.0.iter().map(|(_, run)| run.command.program());
    programs.extend(commands.map(|program| Spanned::new(program.value.to_owned(), program.span)));
    let units =
        directives(compiled, |name| name.ends_with(".service"), &["ExecStart", "ExecStartPre", "ExecStartPost"]);
    for command in units.values().flatten().filter(|command| !command.1.starts_with('-')) {
        let program = command.1.trim_start_matches(['@', ':', '+', '!', '"']).split([' ', '"']).next();
        programs.extend(program.map(|program| Spanned::new(program.to_owned(), command.span)));
    }
    programs
}
