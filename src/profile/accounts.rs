//! The users and groups that each system's stock image starts with.

use std::ops::RangeInclusive;

use super::System;
use crate::manifest::Platform;

pub struct StockAccounts {
    /// `NAME:NUMBER:HOME`, with no number where images differ. Only root can log in.
    users: &'static [&'static str],
    groups: &'static [&'static str],
    /// The numbers that the image's other accounts get, in an order that differs from image to image.
    pub allotted: &'static [RangeInclusive<u32>],
    /// The group whose members may use sudo.
    pub administrators: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub struct StockUser {
    pub name: &'static str,
    pub uid: Option<u32>,
    pub home: &'static str,
}

/// The account that a cloud image makes for its owner, before the executor runs.
pub struct DefaultUser {
    pub name: &'static str,
    pub name_on_aws: &'static str,
    pub uid: u32,
    /// The folder of the home from which the system rebuilds `authorized_keys` on each boot.
    pub keys_folder: Option<&'static str>,
}

const COMMON_USERS: &str = "root:0:/root nobody:65534:/nonexistent";
const COMMON_GROUPS: &str = "root daemon bin sys adm tty disk lp mail man kmem dialout cdrom floppy tape audio video \
    utmp users games kvm input render sgx";

const DEBIAN_USERS: &str = "daemon:1:/usr/sbin bin:2:/bin sys:3:/dev sync:4:/bin games:5:/usr/games \
    man:6:/var/cache/man lp:7:/var/spool/lpd mail:8:/var/mail news:9:/var/spool/news uucp:10:/var/spool/uucp \
    proxy:13:/bin www-data:33:/var/www backup:34:/var/backups list:38:/var/list irc:39:/run/ircd _apt::/nonexistent \
    messagebus::/nonexistent sshd::/run/sshd";
const DEBIAN_GROUPS: &str = "news uucp proxy fax voice sudo dip www-data backup operator list irc src shadow sasl \
    plugdev staff nogroup messagebus netdev _ssh";

const RED_HAT_USERS: &str = "bin:1:/bin daemon:2:/sbin adm:3:/var/adm lp:4:/var/spool/lpd sync:5:/sbin \
    shutdown:6:/sbin halt:7:/sbin mail:8:/var/spool/mail operator:11:/root games:12:/usr/games ftp:14:/var/ftp \
    sshd:74:/usr/share/empty.sshd dbus:81:/ chrony::/var/lib/chrony";
const RED_HAT_GROUPS: &str = "wheel mem ftp lock nobody sshd dbus chrony";

pub(super) const DEBIAN: StockAccounts = StockAccounts {
    users: &[COMMON_USERS, DEBIAN_USERS],
    groups: &[COMMON_GROUPS, DEBIAN_GROUPS],
    allotted: &[100..=104, 990..=998],
    administrators: &["sudo"],
};

pub(super) const UBUNTU: StockAccounts = StockAccounts {
    users: &[COMMON_USERS, DEBIAN_USERS, "syslog::/nonexistent"],
    groups: &[COMMON_GROUPS, DEBIAN_GROUPS, "syslog admin lxd crontab"],
    allotted: &[100..=110, 990..=999],
    administrators: &["sudo", "admin"],
};

pub(super) const RHEL: StockAccounts = StockAccounts {
    users: &[COMMON_USERS, RED_HAT_USERS],
    groups: &[COMMON_GROUPS, RED_HAT_GROUPS],
    allotted: &[990..=999],
    administrators: &["wheel"],
};

pub(super) const FEDORA_COREOS: StockAccounts = StockAccounts {
    groups: &[COMMON_GROUPS, RED_HAT_GROUPS, "sudo docker"],
    administrators: &["sudo", "wheel"],
    ..RHEL
};

pub(super) const FLATCAR: StockAccounts = StockAccounts {
    users: &[
        COMMON_USERS,
        "bin:1:/bin daemon:2:/sbin adm:3:/var/adm lp:4:/var/spool/lpd operator:11:/root messagebus::/dev/null \
         sshd::/var/empty etcd::/dev/null",
    ],
    groups: &[COMMON_GROUPS, "wheel sudo docker nobody nogroup messagebus sshd etcd"],
    allotted: &[],
    administrators: &["sudo", "wheel"],
};

impl StockAccounts {
    pub fn users(&self) -> impl Iterator<Item = StockUser> {
        self.users.iter().flat_map(|users| users.split(' ')).filter_map(|user| {
            let (name, rest) = user.split_once(':')?;
            let (uid, home) = rest.split_once(':')?;
            Some(StockUser { name, uid: uid.parse().ok(), home })
        })
    }

    pub fn user(&self, name: &str) -> Option<StockUser> {
        self.users().find(|user| user.name == name)
    }

    pub fn groups(&self) -> impl Iterator<Item = &'static str> {
        self.groups.iter().flat_map(|groups| groups.split(' '))
    }
}

impl System {
    pub fn default_user_on(&self, platform: Platform) -> &'static str {
        if platform == Platform::Aws { self.default_user.name_on_aws } else { self.default_user.name }
    }
}

/// Whether some system lets the members of this group use sudo.
pub fn is_group_of_administrators(group: &str) -> bool {
    [DEBIAN, RHEL].iter().any(|accounts| accounts.administrators.contains(&group))
}
