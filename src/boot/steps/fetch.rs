//! Pinned downloads.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::unpack::unpack;
use super::{StepResult, Worker};
use crate::boot::archive::check_pin;
use crate::boot::console::say;
use crate::boot::fault::{BootError, Doing, Result};
use crate::boot::file_state::FileState;
use crate::boot::http::{Request, shown};
use crate::boot::paths::UNPACKED_DIR;
use crate::boot::root::Root;
use crate::boot::state::{self, Record};
use crate::boot::write::{self, Access, Batch};
use crate::bundle::{FIRST_FORMAT, Fetch, Mode, Pin, Sha256};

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

/// What a download has unpacked here, if it has.
pub fn unpacked(root: &Root, fetch: &Fetch) -> Option<Unpacked> {
    // Without its record, an archive is merely fetched again.
    state::load(root, &record_path(fetch)?).ok()?
}

impl Worker<'_> {
    pub(super) fn fetch(&mut self, fetch: &Fetch) -> Result<StepResult> {
        let pin = pin_of(fetch).ok_or_else(|| {
            let cause = format!("{} has no pin for {}", fetch.path, std::env::consts::ARCH);
            BootError::lasting(cause, "add a URL and a hash for this architecture")
        })?;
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
        if let Some(Unpacked { members }) = unpacked(root, fetch)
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
        let members = unpack(root, archive, fetch, access).map_err(|fault| fault.about(shown(&pin.url)))?;
        state::store(root, record, &Unpacked { members })
    }

    fn download(&mut self, pin: &Pin, file: &mut File, path: &str) -> Result<()> {
        let environment = &self.holes.environment()?;
        let wait_limit = self.machine.wait_limit;
        let limit = self.machine.largest_download;
        let mut hasher = sha2::Sha256::new();
        Request { url: &pin.url, settings: Vec::new(), environment, wait_limit, limit }.download(&mut |bytes| {
            hasher.update(bytes);
            file.write_all(bytes).doing("write", path)
        })?;
        check_pin(&pin.url, pin.sha256, Sha256(hasher.finalize().into()))?;
        say(format_args!("{}: fetched {}", self.task, shown(&pin.url)));
        Ok(())
    }
}
