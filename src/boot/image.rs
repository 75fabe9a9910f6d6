//! Image builds: `bake` puts in what all nodes share, and `seal` takes out what makes one machine itself.

use std::collections::BTreeSet;

use super::archive::Archive;
use super::console::say;
use super::fault::{BootError, Result};
use super::journal_file::JournalFile;
use super::machine::Machine;
use super::paths::UNPACKED_DIR;
use super::process;
use super::receive::{Accepted, check_room};
use super::root::{Root, split};
use super::steps::{StepResult, Worker};
use super::write::{self, Batch};
use crate::bundle::{AbsPath, Mode, PLAN_PATH, SECRET_DIR, STATE_DIR, TEMPLATE_DIR, Template, Written, template_path};

const BAKE: &str = "bake";
const DBUS_MACHINE_ID: &str = "/var/lib/dbus/machine-id";

/// Whole paths, or with a final `*` all that start so.
const IDENTITY: [&str; 21] = [
    "/etc/.ignition-result.json",
    "/etc/hostname",
    "/etc/netplan/50-cloud-init.yaml",
    "/etc/network/interfaces.d/50-cloud-init*",
    "/etc/ssh/ssh_host_*",
    "/var/lib/NetworkManager/secret_key",
    "/var/lib/cloud/data",
    "/var/lib/cloud/handlers",
    "/var/lib/cloud/instance*",
    "/var/lib/cloud/seed",
    "/var/lib/cloud/sem",
    "/var/lib/dhcp/dhclient*",
    "/var/lib/dhcpcd/*",
    "/var/lib/systemd/credential.secret",
    "/var/lib/systemd/random-seed",
    "/var/lib/urandom/random-seed",
    "/var/log/cloud-init*",
    "/var/log/journal/*",
    PLAN_PATH,
    SECRET_DIR,
    TEMPLATE_DIR,
];

/// The file whose presence makes each system run Ignition, by the `ID` in `os-release`.
const FIRST_BOOT_FLAGS: [(&str, &str); 2] =
    [("VARIANT_ID=coreos", "/boot/ignition.firstboot"), ("ID=flatcar", "/boot/flatcar/first_boot")];

pub fn bake(machine: &Machine, archive: &Archive) -> Result<()> {
    let root = &machine.root;
    let plan = &archive.plan;
    let steps = || plan.task_names().flat_map(|task| &plan.tasks[task].steps).filter(|step| step.image);
    // A node's own bundle has files that are its identity, so only those that an image step watches are taken.
    let is_for_image = plan.steps().all(|step| step.image);
    let watched: BTreeSet<&AbsPath> = steps().flat_map(|step| &step.watch).collect();
    let is_wanted = |path: &AbsPath| {
        plan.files[path].sha256.is_some() && !path.is_under(TEMPLATE_DIR) && (is_for_image || watched.contains(path))
    };
    check_room(root, archive, &[])?;
    let mut batch = Batch::new(root);
    for (path, bytes) in archive.files.iter().filter(|(path, _)| is_wanted(path)) {
        batch.bytes(path, plan.files[path].mode.into(), bytes)?;
    }
    batch.commit()?;
    let mut worker = Worker::new(machine, plan, BAKE, JournalFile::in_memory(root));
    worker.baking = Some(archive);
    for step in steps() {
        let subject = format!("{BAKE}: {}", step.name);
        say(&subject);
        let outcome =
            machine.wait_limit.persist(&subject, || worker.perform(step)).map_err(|fault| fault.about(&subject))?;
        if let StepResult::Left = outcome {
            say(format_args!("{subject}: left for first boot"));
        }
    }
    if plan.selinux && machine.is_live {
        machine.restore_labels()?;
    }
    root.sync()?;
    say(format_args!("{BAKE}: done"));
    Ok(())
}

pub fn seal(machine: &Machine) -> Result<()> {
    let root = &machine.root;
    if !root.exists("/etc") {
        return Err(BootError::lasting(
            format!("{} has no /etc", root.base().display()),
            "give --root the image's root",
        ));
    }
    let mut doomed = filled_files(root);
    for pattern in IDENTITY {
        match pattern.strip_suffix('*') {
            Some(start) => doomed.extend(root.list(split(start).0)?.into_iter().filter(|path| path.starts_with(start))),
            None => doomed.push(pattern.to_owned()),
        }
    }
    // Most often this is a link to the real one, and must stay.
    if root.link_target(DBUS_MACHINE_ID).is_none() {
        doomed.push(DBUS_MACHINE_ID.to_owned());
    }
    doomed.extend(root.list(STATE_DIR)?.into_iter().filter(|path| path != UNPACKED_DIR));
    for path in doomed {
        if root.remove_all(&path)? {
            say(format_args!("seal: removed {path}"));
        }
    }
    reset_machine_id(machine)?;
    arm_ignition(machine)?;
    root.sync()?;
    say("seal: done");
    Ok(())
}

/// The files in which a bundle that was applied here had holes filled.
fn filled_files(root: &Root) -> Vec<String> {
    let Ok(Some(Accepted { plan, .. })) = Accepted::load(root) else { return Vec::new() };
    say(format_args!(
        "seal: the bundle for {} was applied here; its plain files and what its commands made stay",
        plan.node
    ));
    let has_holes =
        |path: &str| Some(Template::parse(&root.read(&template_path(path)).ok()??).ok()?.holes().count() > 0);
    let rendered = plan
        .steps()
        .filter_map(|step| step.action.writes())
        .filter(|(_, written)| *written == Written::Rendered)
        .map(|(path, _)| path);
    rendered.filter(|path| has_holes(path) == Some(true)).map(ToString::to_string).collect()
}

/// To systemd, an empty file is not a first boot, and this word is.
fn reset_machine_id(machine: &Machine) -> Result<()> {
    const PATH: &str = "/etc/machine-id";
    if machine.is_live && machine.root.read_text("/proc/self/mounts")?.contains(&format!(" {PATH} ")) {
        process::require(process::command("umount").arg(PATH), "seal the image from outside, with --root")?;
    }
    write::ensure_file(&machine.root, PATH, Mode::from_bits(0o444).into(), b"uninitialized\n")?;
    if machine.is_live { machine.restore_labels() } else { Ok(()) }
}

fn arm_ignition(machine: &Machine) -> Result<()> {
    let root = &machine.root;
    let release = root.read_text("/etc/os-release")? + "\n" + &root.read_text("/usr/lib/os-release")?;
    let flag =
        FIRST_BOOT_FLAGS.into_iter().find(|(mark, _)| release.lines().any(|line| line.replace('"', "") == *mark));
    let Some((_, flag)) = flag.filter(|(_, flag)| !root.exists(flag)) else { return Ok(()) };
    if machine.is_live && rustix::fs::access("/boot", rustix::fs::Access::WRITE_OK).is_err() {
        process::require(process::command("mount").args(["-o", "remount,rw", "/boot"]), "make /boot writable")?;
    }
    // The boot partition may be FAT, which has no modes to set.
    let place = root.locate(flag)?;
    let made = place.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create(&place));
    super::fault::Doing::doing(made, "write", flag)?;
    root.note_unsynced(&root.follow(split(flag).0)?);
    say(format_args!("seal: made {flag}, so that Ignition runs again"));
    Ok(())
}
