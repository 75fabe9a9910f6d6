//! Users and groups, read from the root's own files: a static program cannot load NSS.

use super::fault::{BootError, Result};
use super::root::Root;
use super::write::Ids;
use crate::bundle::Owner;

/// Fedora CoreOS and Flatcar keep their stock accounts under `/usr`.
const DATABASE_DIRS: [&str; 3] = ["/etc", "/usr/lib", "/usr/share/baselayout"];

pub struct Accounts {
    users: String,
    groups: String,
}

pub struct Account {
    pub ids: Ids,
    pub home: String,
    pub shell: String,
}

impl Accounts {
    pub fn read(root: &Root) -> Result<Self> {
        let all = |name: &str| -> Result<String> {
            DATABASE_DIRS.iter().map(|folder| Ok(root.read_text(&format!("{folder}/{name}"))? + "\n")).collect()
        };
        Ok(Self { users: all("passwd")?, groups: all("group")? })
    }

    pub fn user(&self, name: &str) -> Option<Account> {
        let [_, _, uid, gid, _, home, shell] = entry(&self.users, name)?[..] else { return None };
        let ids = Ids { uid: uid.parse().ok()?, gid: gid.parse().ok()? };
        Some(Account { ids, home: home.to_owned(), shell: shell.to_owned() })
    }

    pub fn gid(&self, group: &str) -> Option<u32> {
        entry(&self.groups, group)?.get(2)?.parse().ok()
    }

    pub fn is_gid_taken(&self, gid: u32) -> bool {
        self.groups.lines().any(|line| line.split(':').nth(2) == Some(&gid.to_string()))
    }

    pub fn is_member(&self, user: &str, group: &str) -> bool {
        let members = entry(&self.groups, group).and_then(|fields| fields.get(3).copied());
        members.is_some_and(|members| members.split(',').any(|member| member == user))
    }

    pub fn ids(&self, owner: &Owner) -> Result<Ids> {
        let id = |name: &Option<String>, kind: &str, find: &dyn Fn(&str) -> Option<u32>| match name.as_deref() {
            None | Some("root") => Ok(0),
            Some(name) => find(name).or_else(|| name.parse().ok()).ok_or_else(|| {
                BootError::lasting(
                    format!("there is no {kind} {name}"),
                    "declare it under `users`, or correct the name",
                )
            }),
        };
        let uid = id(&owner.user, "user", &|name| Some(self.user(name)?.ids.uid))?;
        Ok(Ids { uid, gid: id(&owner.group, "group", &|name| self.gid(name))? })
    }
}

/// The fields of the first line that is `name`'s.
pub fn entry<'a>(database: &'a str, name: &str) -> Option<Vec<&'a str>> {
    database.lines().find(|line| line.split(':').next() == Some(name)).map(|line| line.split(':').collect())
}
