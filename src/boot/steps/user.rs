//! Accounts, made with the system's own tools so that its defaults, locks and labels apply.

use std::fs;

use super::{StepResult, Worker, lines};
use crate::boot::accounts::{Account, Accounts, entry};
use crate::boot::fault::{BootError, Result};
use crate::boot::process::{self, Output};
use crate::boot::root::Root;
use crate::boot::write::{self, Access};
use crate::bundle::{Mode, Step, User};

/// No password matches it, yet unlike `!` it does not make sshd refuse the account's keys.
const NO_PASSWORD: &str = "*";

impl Worker<'_> {
    pub(super) fn user(&mut self, step: &Step, user: &User) -> Result<StepResult> {
        if !self.machine.is_live && !self.can_enter_root() {
            return Ok(StepResult::Left);
        }
        let was_interrupted = self.unfinished(step).is_some();
        let found = Accounts::read(self.root)?.user(&user.name);
        if found.is_none() {
            self.begin(step)?;
            self.add_user(user)?;
        }
        let accounts = Accounts::read(self.root)?;
        let account = accounts.user(&user.name).ok_or_else(|| {
            BootError::lasting(format!("{} is not in /etc/passwd", user.name), "declare only local accounts")
        })?;
        if let Some(uid) = user.uid.filter(|uid| *uid != account.ids.uid) {
            let cause = format!("the user {} exists with UID {}, not {uid}", user.name, account.ids.uid);
            return Err(BootError::lasting(cause, "leave out `uid`, or give the one that the image has"));
        }
        let home = user.home.as_deref().unwrap_or(&account.home);
        if was_interrupted {
            self.repair(user, &account)?;
        }
        let mut changes = Vec::new();
        changes.extend((home != account.home).then(|| format!("--home={home}")));
        changes.extend(
            user.shell.iter().filter(|shell| ***shell != account.shell).map(|shell| format!("--shell={shell}")),
        );
        if !changes.is_empty() {
            self.account_tool("usermod", changes, &user.name)?;
        }
        for group in user.groups.iter().filter(|group| !accounts.is_member(&user.name, group)) {
            self.add_group(group, vec!["--system".into()])?;
            self.account_tool("usermod", vec!["--append".into(), format!("--groups={group}")], &user.name)?;
        }
        if user.home.is_some() || !user.ssh_keys.is_empty() {
            write::make_folder(self.root, home, Access { mode: Mode::PRIVATE_DIRECTORY, ids: Some(account.ids) })?;
        }
        if !user.ssh_keys.is_empty() {
            change_keys(self.root, &user.name, &user.ssh_keys, &[])?;
        }
        Ok(StepResult::done())
    }

    /// Whether the root has account tools that run on this machine.
    fn can_enter_root(&self) -> bool {
        let probe = || process::tool(self.machine.command("useradd")?.arg("--help"), Output::Quiet);
        self.root.exists("/usr/sbin/useradd") && probe().is_ok_and(|finished| finished.succeeded())
    }

    /// The group comes first and by itself, so that no cut leaves a user without one.
    fn add_user(&self, user: &User) -> Result<()> {
        let accounts = Accounts::read(self.root)?;
        let mut options: Vec<String> = user.system.then(|| "--system".into()).into_iter().collect();
        let gid = user.uid.filter(|uid| !accounts.is_gid_taken(*uid)).map(|gid| format!("--gid={gid}"));
        self.add_group(&user.name, options.iter().cloned().chain(gid).collect())?;

        let logs_in = !user.system || !user.ssh_keys.is_empty();
        let usual = if logs_in { ["/bin/bash", "/bin/sh"] } else { ["/usr/sbin/nologin", "/bin/false"] };
        let shell = user.shell.as_deref().or(usual.into_iter().find(|shell| self.root.exists(shell)));
        options.extend([format!("--gid={}", user.name), format!("--password={NO_PASSWORD}")]);
        options.push(if logs_in { "--create-home" } else { "--no-create-home" }.into());
        options.extend(shell.map(|shell| format!("--shell={shell}")));
        options.extend(user.uid.map(|uid| format!("--uid={uid}")));
        options.extend(user.home.iter().map(|home| format!("--home-dir={home}")));
        self.account_tool("useradd", options, &user.name)
    }

    /// The tools see only `/etc/group`, so a stock group that lies under `/usr` is made again there.
    fn add_group(&self, name: &str, options: Vec<String>) -> Result<()> {
        if entry(&self.root.read_text("/etc/group")?, name).is_some() {
            return Ok(());
        }
        let Some(gid) = Accounts::read(self.root)?.gid(name) else {
            // A cut between the tool's two renames leaves a line that would make it refuse.
            let is_stale = |line: &Vec<u8>| line.starts_with(format!("{name}:").as_bytes());
            lines::rewrite(self.root, "/etc/gshadow", None, |lines| lines.retain(|line| !is_stale(line)))?;
            return self.account_tool("groupadd", options, name);
        };
        lines::rewrite(self.root, "/etc/group", None, |lines| lines.push(format!("{name}:x:{gid}:").into_bytes()))
    }

    /// Finishes what an interrupted `useradd` began.
    fn repair(&self, user: &User, account: &Account) -> Result<()> {
        if entry(&self.root.read_text("/etc/shadow")?, &user.name).is_none() {
            self.account_tool("usermod", vec![format!("--password={NO_PASSWORD}")], &user.name)?;
        }
        if user.system {
            return Ok(());
        }
        // `useradd` makes the folder with no permissions at all, and gives it away afterwards.
        let found = self.root.stat(&account.home)?;
        if found.is_none_or(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o777 == 0) {
            let access = Access { mode: Mode::PRIVATE_DIRECTORY, ids: Some(account.ids) };
            write::ensure_folder(self.root, &account.home, access)?;
        }
        Ok(())
    }

    fn account_tool(&self, program: &str, options: Vec<String>, name: &str) -> Result<()> {
        let finished = process::tool(self.machine.command(program)?.args(options).arg(name), Output::Quiet)?;
        self.root.note_foreign_writes();
        match finished.mention(&["cannot lock", "try again later", "No space left"]) {
            _ if finished.succeeded() => Ok(()),
            Some(_) => Err(BootError::not_yet(finished.account(program), "see what else is changing accounts")),
            None => Err(BootError::lasting(finished.account(program), "correct the entry under `users`")),
        }
    }
}

pub fn keys_path(account: &Account) -> String {
    format!("{}/.ssh/authorized_keys", account.home.trim_end_matches('/'))
}

/// Adds and removes lines of an account's `authorized_keys`.
pub fn change_keys(root: &Root, name: &str, add: &[String], remove: &[&String]) -> Result<()> {
    let Some(account) = Accounts::read(root)?.user(name) else { return Ok(()) };
    let path = keys_path(&account);
    let ids = Some(account.ids);
    let folder = crate::boot::root::split(&path).0;
    // The account's owner could otherwise have root give away any file.
    for path in [folder, &path] {
        if root.stat(path)?.as_ref().is_some_and(fs::Metadata::is_symlink) {
            return Err(BootError::lasting(format!("{path} is a link"), "replace it with what it leads to"));
        }
    }
    let mut keys = lines::read(root, &path)?;
    keys.retain(|line| !remove.iter().any(|key| key.trim().as_bytes() == line.trim_ascii()));
    for key in add.iter().map(|key| key.trim().as_bytes()) {
        if !keys.iter().any(|line| line.trim_ascii() == key) {
            keys.push(key.to_vec());
        }
    }
    write::ensure_folder(root, folder, Access { mode: Mode::PRIVATE_DIRECTORY, ids })?;
    write::ensure_file(root, &path, Access { mode: Mode::SECRET, ids }, &lines::join(&keys))
}
