//! A bundle as a tar.gz, read and checked whole before anything is written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::rc::Rc;

use super::fault::damaged;
use super::fault::{BootError, Doing, Result};
use super::http::{Request, shown};
use super::process::Environment;
use super::retry::WaitLimit;
use super::state::{Received, read_versioned};
use crate::bundle::{
    AbsPath, Excess, LARGEST_ARCHIVE, LARGEST_CONTENT, MOST_MEMBERS, Mode, PLAN_FORMAT, PLAN_PATH, Plan, Sha256,
    StepFlaw, TEMPLATE_DIR, Template,
};

#[derive(Clone)]
pub struct Archive {
    pub packed: Vec<u8>,
    pub plan: Plan,
    pub plan_bytes: Vec<u8>,
    /// Every file but the plan. A published bundle lacks its secrets.
    pub files: Rc<BTreeMap<AbsPath, Vec<u8>>>,
}

impl Archive {
    /// Reads a file or fetches a URL.
    pub fn obtain(location: &str, pin: Option<Sha256>, wait_limit: WaitLimit) -> Result<Self> {
        let mut packed = Vec::new();
        if !location.contains("://") {
            let read = File::open(location).and_then(|file| file.take(LARGEST_ARCHIVE + 1).read_to_end(&mut packed));
            read.doing("read", location)
                .map_err(|fault| BootError::lasting(&fault.cause, "check the bundle's path"))?;
        } else {
            let environment = &Environment::new();
            let request =
                Request { url: location, settings: Vec::new(), environment, wait_limit, limit: LARGEST_ARCHIVE };
            request.download(&mut |bytes| {
                packed.extend(bytes);
                Ok(())
            })?;
        }
        if packed.len() as u64 > LARGEST_ARCHIVE {
            return Err(too_large(Excess::Packed).about(location));
        }
        if let Some(pin) = pin {
            check_pin(location, pin, Sha256::of(&packed))?;
        }
        Self::read(packed).map_err(|fault| fault.about(shown(location)))
    }

    pub fn read(packed: Vec<u8>) -> Result<Self> {
        let mut files = unpack(&packed)?;
        let plan_bytes = files.remove(PLAN_PATH).ok_or_else(|| damaged(format!("the bundle has no {PLAN_PATH}")))?;
        let plan = read_plan(&plan_bytes)?;
        if let Some(stray) = files.keys().find(|path| !plan.files.contains_key(*path)) {
            return Err(damaged(format!("the bundle holds {stray}, which its plan does not list")));
        }
        for (path, pin) in plan.files.iter().filter_map(|(path, member)| Some((path, member.sha256?))) {
            let bytes = files.get(path).ok_or_else(|| damaged(format!("the bundle lacks {path}")))?;
            if Sha256::of(bytes) != pin {
                return Err(damaged(format!("the bundle was altered: {path} does not have the plan's SHA-256")));
            }
        }
        for path in plan.steps().filter_map(|step| step.action.template_file()) {
            let refused = |cause: String| damaged(cause).about(&path[TEMPLATE_DIR.len()..]);
            let bytes = files.get(&*path).map_or(&[][..], Vec::as_slice);
            let template = Template::parse(bytes).map_err(|invalid| refused(invalid.cause))?;
            if let Some(name) = plan.hole_graph().undefined([&template]) {
                return Err(refused(StepFlaw::Undefined(name).to_string()));
            }
        }
        Ok(Self { packed, plan, plan_bytes, files: files.into() })
    }

    /// Makes an archive of files that have been checked against the plan.
    pub fn pack(plan: Plan, plan_bytes: Vec<u8>, files: BTreeMap<AbsPath, Vec<u8>>) -> Result<Self> {
        let mut tar = tar::Builder::new(Vec::new());
        let members = files.iter().map(|(path, bytes)| (&**path, plan.files[path].mode, bytes));
        for (path, mode, bytes) in members.chain([(PLAN_PATH, Mode::FILE, &plan_bytes)]) {
            let mut header = tar::Header::new_gnu();
            header.set_mode(mode.bits());
            header.set_uid(0);
            header.set_gid(0);
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, &path[1..], &**bytes).doing("pack", path)?;
        }
        let packed = stored_gzip(&tar.into_inner().doing("pack", "the bundle")?);
        Ok(Self { packed, plan, plan_bytes, files: files.into() })
    }

    /// Whether this is the bundle that `received` describes.
    pub fn is(&self, received: &Received) -> bool {
        let has = |(path, hash): (&AbsPath, &Sha256)| self.files.get(path).is_none_or(|own| Sha256::of(own) == *hash);
        Sha256::of(&self.plan_bytes) == received.plan && received.secrets.iter().all(has)
    }
}

/// gzip that compresses nothing, since a compressor would make the executor much larger.
fn stored_gzip(bytes: &[u8]) -> Vec<u8> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];
    const LAST_BLOCK: [u8; 5] = [1, 0, 0, 255, 255];
    let mut packed = HEADER.to_vec();
    for block in bytes.chunks(u16::MAX.into()) {
        let length = block.len() as u16;
        packed.push(0);
        packed.extend(length.to_le_bytes().into_iter().chain((!length).to_le_bytes()));
        packed.extend_from_slice(block);
    }
    let mut checksum = flate2::Crc::new();
    checksum.update(bytes);
    packed.extend(LAST_BLOCK.into_iter().chain(checksum.sum().to_le_bytes()).chain(checksum.amount().to_le_bytes()));
    packed
}

/// Reads a plan, and refuses one that would fail halfway for a reason that is plain now.
pub fn read_plan(bytes: &[u8]) -> Result<Plan> {
    let plan: Plan = read_versioned(bytes, "the plan", PLAN_FORMAT, "compile the bundle again")?;
    if let Some(flaw) = plan.outline().flaws().first() {
        return Err(damaged(format!("the plan is damaged: {flaw}")));
    }
    Ok(plan)
}

pub fn check_pin(url: &str, pin: Sha256, found: Sha256) -> Result<()> {
    if pin == found {
        return Ok(());
    }
    let cause = format!("{} has the wrong hash: its SHA-256 is {found}, and the pin is {pin}", shown(url));
    Err(BootError::lasting(
        cause,
        "nothing of it was installed; publish the pinned file, or review this one and pin it",
    ))
}

/// The parts of a member's name, or `None` if it leads outside the folder that it is unpacked in.
pub fn member_parts(name: &str) -> Option<Vec<&str>> {
    let parts: Vec<_> = name.split('/').filter(|part| !["", "."].contains(part)).collect();
    (!name.starts_with('/') && !parts.contains(&"..")).then_some(parts)
}

fn too_large(excess: Excess) -> BootError {
    BootError::lasting(excess.to_string(), Excess::FIX)
}

fn unpack(packed: &[u8]) -> Result<BTreeMap<AbsPath, Vec<u8>>> {
    let mut content = flate2::bufread::MultiGzDecoder::new(packed).take(LARGEST_CONTENT + 1);
    // Reading to the end has gzip check its length and checksum.
    let files =
        members(&mut content).and_then(|files| io::copy(&mut content, &mut io::sink()).map(|_| files).map_err(cut));
    if content.limit() == 0 { Err(too_large(Excess::Unpacked)) } else { files }
}

fn cut(error: io::Error) -> BootError {
    damaged(format!("the bundle is cut short or damaged, or is not a tar.gz: {error}"))
}

fn members(content: &mut dyn Read) -> Result<BTreeMap<AbsPath, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for (count, member) in tar::Archive::new(content).entries().map_err(cut)?.enumerate() {
        let mut member = member.map_err(cut)?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let refused = |why: &str| damaged(format!("the bundle's member {name:?} {why}"));
        let parts = member_parts(&name).ok_or_else(|| refused("leads outside the root"))?;
        match member.header().entry_type() {
            _ if count >= MOST_MEMBERS => return Err(too_large(Excess::Members)),
            tar::EntryType::Directory => continue,
            tar::EntryType::Regular => {}
            _ => return Err(refused("is a link or a special file, and a bundle holds only regular files")),
        }
        let path: AbsPath = format!("/{}", parts.join("/")).parse().map_err(|_| refused("has an invalid name"))?;
        // A header may claim any size.
        let mut bytes = Vec::with_capacity(member.size().min(1 << 20) as usize);
        member.read_to_end(&mut bytes).map_err(cut)?;
        if files.insert(path, bytes).is_some() {
            return Err(refused("comes twice"));
        }
    }
    Ok(files)
}
