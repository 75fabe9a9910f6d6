//! Accounts.

use super::{AccountName, List, Maybe, SshKey, sections};
use crate::bundle::AbsPath;
use crate::syntax::Text;

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct User {
        /// Public keys that may log in.
        pub ssh_keys: List<SshKey>,
        /// `true` allows every command through sudo, with no password.
        pub sudo: bool,
        /// A secret that holds a hash from `openssl passwd -6` or `mkpasswd`, for logging in at the console.
        pub password_hash: Maybe<Text>,
        /// Further groups, made if they are missing.
        pub groups: List<AccountName>,
        /// The default is `/bin/bash`, or no login for a system account.
        pub shell: Option<AbsPath>,
        /// The default is `/home/NAME`, or none for a system account.
        pub home: Option<AbsPath>,
        /// The default is the next free number.
        pub uid: Maybe<u32>,
        /// `true` makes an account for a service.
        pub system: bool,
    }
}
