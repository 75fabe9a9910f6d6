//! Pinned downloads.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::ahead::MOST_AT_ONCE;
use super::unpack::unpack;
use super::{StepResult, Worker};
use crate::boot::archive::check_pin;
use crate::boot::console::say;
use crate::boot::fault::{BootError, Doing, Result};
use crate::boot::file_state::{FileState, hash_file};
use crate::boot::http::{Request, shown};
use crate::boot::paths::{PREFETCHED_DIR, UNPACKED_DIR};
use crate::boot::process::Environment;
use crate::boot::retry::WaitLimit;
use crate::boot::root::Root;
use crate::boot::state::{self, Record};
use crate::boot::write::{self, Access, Batch};
use crate::bundle::{
    Action, DONE_PATH, FIRST_FORMAT, Fetch, MAIN_TASK, Mode, Pin, Plan, Sha256, Step, Written, is_within,
};

#[derive(Serialize, Deserialize)]
pub struct Unpacked {
    pub members: BTreeMap<String, FileState>,
}

impl Record for Unpacked {
    fn format(&self) -> u32 {
        let Self { members } = self;
        members.values().map(Record::format).fold(FIRST_FORMAT, u32::max)
    }
}

/// The pin for the machine that this executor was built for.
fn pin_of(fetch: &Fetch) -> Option<&Pin> {
    fetch.pins.iter().find(|pin| pin.arch.is_none_or(|arch| arch.to_string() == std::env::consts::ARCH))
}

/// Where the record of an unpacked download lies.
pub fn record_path(fetch: &Fetch) -> Option<String> {
    let pin = pin_of(fetch)?.sha256;
    let strip = fetch.unpack.as_ref()?.strip;
    let owner = &fetch.owner;
    let [user, group] = [&owner.user, &owner.group].map(|name| name.as_deref().unwrap_or("root"));
    let key = Sha256::of(format!("{}\n{pin}\n{strip}\n{user}\n{group}", fetch.path).as_bytes());
    Some(format!("{UNPACKED_DIR}/{key}.json"))
}

/// What a download has unpacked here, if it has, but for the members that `plan` lays its own files over.
pub fn unpacked(root: &Root, fetch: &Fetch, plan: &Plan) -> Option<BTreeMap<String, FileState>> {
    // Without its record, an archive is merely fetched again.
    let Unpacked { mut members } = state::load(root, &record_path(fetch)?).ok()??;
    let own = plan.own_files();
    members.retain(|path, _| !own.contains(&**path));
    Some(members)
}

/// Whether the path of a download or a link holds what some bundle, or another tool, has installed there.
pub fn has_any_version(root: &Root, action: &Action) -> bool {
    let fills = |record: &String, folder: &str| {
        let found: Option<Unpacked> = state::load(root, record).ok().flatten();
        found.is_some_and(|found| found.members.keys().any(|member| is_within(member, folder)))
    };
    match action.writes() {
        Some((folder, Written::Archive)) => {
            root.list(UNPACKED_DIR).unwrap_or_default().iter().any(|it| fills(it, folder))
        }
        Some((path, _)) => root.stat(path).is_ok_and(|found| found.is_some()),
        None => false,
    }
}

fn prefetched_path(pin: &Pin) -> String {
    format!("{PREFETCHED_DIR}/{}", pin.sha256)
}

/// Once `task` is complete, removes what was fetched ahead for it or for an update that was refused.
pub fn forget_prefetched(root: &Root, plan: &Plan, task: &str) -> Result<()> {
    let others = plan.tasks.iter().filter(|(name, _)| *name != task).flat_map(|(_, other)| &other.steps);
    let pins = others.filter_map(|step| if let Action::Fetch(fetch) = &step.action { pin_of(fetch) } else { None });
    // Should another task still want one that goes here, it merely fetches it again.
    let is_awaited = task == MAIN_TASK || !root.exists(DONE_PATH);
    let wanted: Vec<String> = pins.filter(|_| is_awaited).map(prefetched_path).collect();
    let fetched = root.list(PREFETCHED_DIR)?;
    fetched.iter().filter(|path| !wanted.contains(path)).try_for_each(|path| root.remove(path).map(drop))
}

fn require_pin(fetch: &Fetch) -> Result<&Pin> {
    pin_of(fetch).ok_or_else(|| {
        let cause = format!("{} has no pin for {}", fetch.path, std::env::consts::ARCH);
        BootError::lasting(cause, "add a URL and a hash for this architecture")
    })
}

/// One download, with all that a thread needs for it.
pub struct Transfer {
    pub pin: Pin,
    /// In bytes.
    pub limit: u64,
    environment: Environment,
    wait_limit: WaitLimit,
}

impl Transfer {
    /// Fills `file`, which messages call `path`, and checks the hash. `go_on` may end it at any piece.
    pub fn run(&self, file: &mut File, path: &str, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
        let &Self { ref pin, limit, ref environment, wait_limit } = self;
        let mut hasher = sha2::Sha256::new();
        Request { url: &pin.url, settings: Vec::new(), environment, wait_limit, limit }.download(&mut |bytes| {
            go_on()?;
            hasher.update(bytes);
            file.write_all(bytes).doing("write", path)
        })?;
        check_pin(&pin.url, pin.sha256, Sha256(hasher.finalize().into()))
    }
}

impl Worker<'_> {
    /// If `steps` begin with a download, starts those that follow it. A fault is left for the step that meets it.
    pub fn fetch_ahead(&mut self, steps: &[Step]) {
        let mut actions = steps.iter().map(|step| &step.action).peekable();
        if self.awaits_disk || !matches!(actions.peek(), Some(Action::Fetch(_))) {
            return;
        }
        // Any other step may open the way to a server.
        let together =
            actions.take_while(|action| matches!(action, Action::Fetch(_) | Action::Link(_) | Action::Directory(_)));
        let fetches = together.filter_map(|action| if let Action::Fetch(fetch) = action { Some(fetch) } else { None });
        for fetch in fetches.take(MOST_AT_ONCE).skip(1) {
            let Some(pin) = pin_of(fetch).filter(|pin| !pin.url.starts_with("file://")) else { continue };
            let may_be_here = [record_path(fetch).unwrap_or(fetch.path.to_string()), prefetched_path(pin)];
            if !may_be_here.iter().any(|path| self.root.exists(path))
                && matches!(self.access(fetch.mode, &fetch.owner), Ok(Some(_)))
            {
                let _ = self.transfer(pin).and_then(|transfer| self.ahead.start(self.root, transfer));
            }
        }
    }

    pub(super) fn fetch(&mut self, fetch: &Fetch) -> Result<StepResult> {
        let pin = require_pin(fetch)?;
        let Some(access) = self.access(fetch.mode, &fetch.owner)? else { return Ok(StepResult::Left) };
        if let Some(record) = record_path(fetch) {
            return self.fetch_archive(fetch, pin, access, &record).map(|()| StepResult::done());
        }
        let root = self.root;
        let path = &fetch.path;
        match FileState::at(root, path)? {
            FileState::File { sha256, .. } if sha256 == pin.sha256 => write::keep(root, &root.locate(path)?, access)?,
            _ => write::replace_with(root, path, access, |file| self.download(pin, file, path))?,
        }
        Ok(StepResult::made(path, FileState::at(root, path)?))
    }

    fn fetch_archive(&mut self, fetch: &Fetch, pin: &Pin, access: Access, record: &str) -> Result<()> {
        let root = self.root;
        if let Some(members) = unpacked(root, fetch, self.plan)
            && members.iter().all(|(path, state)| state.holds(root, path))
        {
            return members.keys().try_for_each(|path| root.locate(path).map(|place| root.note_unlabelled(&place)));
        }
        // The archive is staged and never committed, so it goes when this batch does.
        let mut scratch = Batch::new(root);
        let name = format!("{record}.tar.gz");
        scratch.file(&name, Mode::SECRET.into(), |file| self.download(pin, file, &fetch.path))?;
        let archive = File::open(write::temporary_name(&root.locate(&name)?)).doing("read", &name)?;
        drop(scratch);
        let members =
            unpack(root, archive, fetch, self.plan, Some(access)).map_err(|fault| fault.about(shown(&pin.url)))?;
        state::store(root, record, &Unpacked { members })
    }

    /// Fetches and checks what `fetch` will need once `plan` is in force, and puts none of it in place.
    pub fn prefetch(&mut self, fetch: &Fetch, plan: &Plan) -> Result<()> {
        let root = self.root;
        let pin = require_pin(fetch)?;
        let has = |path: &str| matches!(FileState::at(root, path), Ok(FileState::File { sha256, .. }) if sha256 == pin.sha256);
        let is_in_place = match fetch.unpack {
            Some(_) => {
                unpacked(root, fetch, plan).is_some_and(|all| all.iter().all(|(path, state)| state.holds(root, path)))
            }
            None => has(&fetch.path),
        };
        let is_from_plan = pin.url.strip_prefix("file://").is_some_and(|source| {
            plan.files.contains_key(source)
                || plan.steps().filter_map(|step| step.action.path()).any(|own| source.starts_with(&**own))
        });
        if is_in_place || is_from_plan {
            return Ok(());
        }
        let path = prefetched_path(pin);
        if !has(&path) {
            root.remove(&path)?;
            write::make_folder(root, PREFETCHED_DIR, Mode::PRIVATE_DIRECTORY.into())?;
            write::replace_with(root, &path, Mode::SECRET.into(), |file| self.download(pin, file, &fetch.path))?;
        }
        if fetch.unpack.is_some() {
            let archive = File::open(root.locate(&path)?).doing("read", &path)?;
            unpack(root, archive, fetch, plan, None).map_err(|fault| fault.about(shown(&pin.url)))?;
        }
        Ok(())
    }

    fn download(&mut self, pin: &Pin, file: &mut File, path: &str) -> Result<()> {
        let prefetched = self.root.locate(&prefetched_path(pin))?;
        if hash_file(&prefetched).is_ok_and(|found| found == pin.sha256) {
            return File::open(prefetched)
                .and_then(|mut from| std::io::copy(&mut from, file))
                .map(drop)
                .doing("write", path);
        }
        match self.ahead.take(pin.sha256)? {
            Some(mut fetched) => std::io::copy(&mut fetched, file).map(drop).doing("write", path)?,
            None => self.transfer(pin)?.run(file, path, &|| Ok(()))?,
        }
        say(format_args!("{}: fetched {}", self.task, shown(&pin.url)));
        Ok(())
    }

    fn transfer(&mut self, pin: &Pin) -> Result<Transfer> {
        let (limit, wait_limit) = (self.machine.largest_download, self.machine.wait_limit);
        Ok(Transfer { pin: pin.clone(), limit, environment: self.holes.environment()?, wait_limit })
    }
}
