//! Files, directories, links and downloads.

use crate::blueprint::{Builder, Content, File, Phase, TaskId, exec, is_sysusers_file, step};
use crate::bundle::{AbsPath, Action, Directory, Exec, Fetch, Mode, Owner, Step, Unpack};
use crate::diagnostic::Spanned;
use crate::manifest::{self, AccountName, Maybe, OneOr, Switch};
use crate::syntax::{quoted, unit};

pub(super) fn lower(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    for source in settings.files.values().filter_map(|file| file.source.as_ref()) {
        b.sources.expect(Spanned::new(source, source.span));
    }
    for (path, file) in &settings.files {
        // An empty file stands in for one that failed, so that no rule misses it as well.
        let content = content(b, path, file).unwrap_or_else(|| String::new().into());
        let (mode, owner) = (file.mode.map(|written| written.mode), owner(&file.owner, &file.group));
        b.file(path.value.clone(), File { mode, owner, ..File::new(content, path.span) });
    }
    for (path, target) in &settings.links {
        b.link(TaskId::MAIN, path.value.clone(), target, path.span);
    }
    for (path, download) in &settings.downloads {
        lower_download(b, path, download);
    }
    lower_directories(b);
    apply_sysusers(b);
}

/// systemd has read its folders before cloud-init writes to them, and reads them again only after an upgrade.
fn apply_sysusers(b: &mut Builder<'_>) {
    let paths: Vec<_> = b.node.settings.files.keys().filter(|path| is_sysusers_file(path)).collect();
    let Some(first) = paths.first() else { return };
    // At boot, too, a line that it refuses stops nothing else.
    let apply = Action::Exec(Exec { optional: true, ..exec(["systemd-sysusers"]) });
    let watch = paths.iter().map(|path| path.value.clone()).collect();
    b.step(
        TaskId::MAIN,
        Phase::Directories,
        Step { watch, ..step("make the accounts of sysusers.d", apply) },
        first.span,
    );
}

fn owner(user: &Maybe<AccountName>, group: &Maybe<AccountName>) -> Owner {
    let other = |name: &Maybe<AccountName>| name.as_ref().map(ToString::to_string).filter(|name| name != "root");
    Owner { user: other(user), group: other(group) }
}

fn content(b: &mut Builder<'_>, path: &Spanned<AbsPath>, file: &manifest::File) -> Option<Content> {
    let manifest::File { content, source, template, .. } = file;
    let keys = [("content", content.is_some()), ("source", source.is_some()), ("template", template.is_some())];
    b.exactly_one(&keys, path.span);
    match (content.as_ref().or(template.as_ref()), source) {
        (Some(text), _) if text.as_literal().is_some() => Some(text.value.clone().into()),
        (Some(text), _) => Some(quoted::template(path, text).into()),
        (None, source) => {
            let source = source.as_ref()?;
            let bytes = b.sources.bytes(Spanned::new(source, source.span), b.report)?;
            b.out.copied_from.insert(path.value.clone(), bytes.span);
            Some(bytes.value.into())
        }
    }
}

fn lower_download(b: &mut Builder<'_>, path: &Spanned<AbsPath>, download: &manifest::Download) {
    let unpack = match download.unpack.as_deref() {
        None | Some(OneOr::One(Switch::False)) => None,
        Some(OneOr::One(Switch::True)) => Some(Unpack::default()),
        Some(OneOr::Many(unpack)) => Some(Unpack { strip: unpack.strip }),
    };
    let is_program = path.is_in_program_folder();
    let usual = if is_program || unpack.is_some() { Mode::PROGRAM } else { Mode::FILE };
    let mode = download.mode.map_or(usual, |written| written.mode);
    let pins = b.pins(&download.url, download.sha256.as_ref());
    let owner = owner(&download.owner, &download.group);
    b.fetch(Fetch { path: path.value.clone(), pins, mode, owner, unpack }, path.span);
}

fn lower_directories(b: &mut Builder<'_>) {
    let settings = &b.node.settings;
    let homes = super::homes::Homes::of(b.node);
    let is_declared = |name: &String| b.node.user(name).is_some();
    let mut rules = String::new();
    let mut first = None;
    for (path, directory) in &settings.directories {
        let mode = directory.mode.map_or(Mode::DIRECTORY, |written| written.mode);
        let mut owner = owner(&directory.owner, &directory.group);
        let resident = homes.around(path).map(|(user, _)| user).filter(is_declared);
        if directory.owner.is_none() && directory.group.is_none() {
            owner.user = resident;
        }
        if (b.node.is_volatile(path) || path.is_under("/var")) && settings.mount_of(path).is_none() {
            let [user, group] = [&owner.user, &owner.group].map(|name| name.as_deref().unwrap_or("root"));
            rules += &format!("d {} {mode} {user} {group} -\n", unit::word(path));
            first.get_or_insert(path.span);
        }
        // Any other owner comes with a package.
        let phase =
            if owner.user.iter().chain(&owner.group).all(is_declared) { Phase::Directories } else { Phase::Links };
        let action = Action::Directory(Directory { path: path.value.clone(), mode, owner });
        b.step(TaskId::MAIN, phase, step(format!("directory {path}"), action), path.span);
    }
    if let Some(origin) = first {
        let path = AbsPath::known(format!("/etc/tmpfiles.d/{}-node.conf", b.node.cluster.prefix()));
        // systemd-tmpfiles fails on an owner that does not exist yet.
        b.file(path, File::new(rules, origin).in_task(TaskId::MAIN, Phase::Files));
    }
}
