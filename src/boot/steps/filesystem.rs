//! Formatting a device, and only a blank one.

use std::fs::{self, File};
use std::io::Read;

use super::{StepResult, Worker};
use crate::boot::console::say;
use crate::boot::fault::{BootError, Doing, Result};
use crate::boot::process::{self, Output};
use crate::bundle::{Filesystem, FilesystemType, Step, optional_marker};

const BYTES_SAMPLED: u64 = 1 << 20;
/// The status with which `blkid` says that it knows nothing on a device.
const NOTHING_FOUND: i32 = 2;

impl Worker<'_> {
    pub(super) fn filesystem(&mut self, step: &Step, filesystem: &Filesystem) -> Result<StepResult> {
        let device = &*filesystem.device;
        let wanted = match filesystem.format {
            FilesystemType::Ext4 => "ext4",
            FilesystemType::Xfs => "xfs",
        };
        if !self.root.exists(device) && self.plan.files.contains_key(&*optional_marker(device)) {
            say(format_args!("{}: going on without {device}, which is optional and not there", self.task));
            return Ok(StepResult::done());
        }
        if !self.root.exists(device) {
            return Err(BootError::not_yet(format!("the device {device} is not there yet"), "compare it with `lsblk`"));
        }
        // `blkid` takes a device that it cannot read for an empty one.
        let mut start = Vec::new();
        File::open(device).and_then(|file| file.take(BYTES_SAMPLED).read_to_end(&mut start)).doing("read", device)?;
        let probe = process::tool(process::command("blkid").args(["-p", "-o", "export", device]), Output::Answer)?;
        let report = probe.text();
        let tag = |name: &str| report.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        let begun = self.unfinished(step).and_then(|attempt| attempt.uuid);
        let held = match (tag("PTTYPE"), tag("TYPE")) {
            (Some(table), _) => Some(format!("a partition table ({table})")),
            // The UUID proves that this is the step's own work, which may be half done, and not another disk.
            (_, Some(_)) if begun.is_some() && tag("UUID") == begun.as_deref() => None,
            (_, Some(found)) if found == wanted => return Ok(StepResult::done()),
            (_, Some(found)) => Some(format!("{found}, not {wanted}")),
            _ if !probe.succeeded() && probe.status.and_then(|status| status.code()) != Some(NOTHING_FOUND) => {
                Some(format!("something unclear ({})", probe.account("blkid")))
            }
            _ if begun.is_some() || start.iter().all(|byte| *byte == start[0]) || is_amazon_volume(device) => None,
            _ => Some("data of no known kind".into()),
        };
        if let Some(held) = held {
            let help = format!(
                "name another device or format; or, to lose what it holds, run `wipefs -a {device}` and \
                 `dd if=/dev/zero of={device} bs=1M count=1 conv=notrunc`"
            );
            return Err(BootError::lasting(format!("{device} holds {held}, and was left as it is"), help));
        }
        let uuid = fs::read_to_string("/proc/sys/kernel/random/uuid").doing("make", "a UUID")?.trim().to_owned();
        let mut mkfs = process::command(format!("mkfs.{wanted}"));
        // Finding the program missing must not count as an attempt, after which unknown data would be taken for ours.
        process::tool(process::command(mkfs.get_program()).arg("-V"), Output::Quiet)?;
        match filesystem.format {
            FilesystemType::Ext4 => mkfs.args(["-q", "-F", "-U", &uuid]),
            FilesystemType::Xfs => mkfs.args(["-q", "-f", "-m", &format!("uuid={uuid}")]),
        };
        self.journal_file.begin(&step.name, Some(uuid))?;
        process::require(mkfs.arg(device), "check that the device is large enough and not in use")?;
        File::open(device).and_then(|file| file.sync_all()).doing("sync", device)?;
        say(format_args!("{}: formatted {device} as {wanted}", self.task));
        Ok(StepResult::done())
    }
}

/// A new, encrypted volume on AWS reads as noise, so only its signatures can tell whether it is blank.
fn is_amazon_volume(device: &str) -> bool {
    let name = fs::canonicalize(device).ok().and_then(|place| Some(place.file_name()?.to_string_lossy().into_owned()));
    let model = |name: &str| fs::read_to_string(format!("/sys/class/block/{name}/device/model"));
    name.is_some_and(|name| model(&name).is_ok_and(|model| model.starts_with("Amazon")))
}
