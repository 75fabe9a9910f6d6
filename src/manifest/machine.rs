//! A machine's network interfaces and data disks.

use super::{Address, Line, List, Maybe, sections};
use crate::bundle::{AbsPath, FilesystemType, Invalid, checked_string};
use crate::diagnostic::Spanned;

checked_string!(InterfaceName, |text| {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    match text.len() <= 15 && text.starts_with(char::is_alphanumeric) && text.chars().all(fits) {
        true => Ok(()),
        false => Err(Invalid::new(format!("{text:?} cannot name an interface"), "use at most 15 letters and digits")),
    }
});

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Interface {
        /// Matches the interface by its hardware address instead of by name.
        pub mac: Maybe<Line>,
        /// Addresses with their prefix lengths.
        pub addresses: List<Line>,
        /// One default gateway per family.
        pub gateways: List<Address>,
        /// Name servers.
        pub dns: List<Address>,
        /// The link's MTU.
        pub mtu: Maybe<u16>,
        /// The default is `true` when there are no `addresses`.
        pub dhcp: Maybe<bool>,
    }

    pub struct Mount {
        /// The disk or partition. One that holds data is never formatted.
        pub device: Spanned<AbsPath>,
        /// The default is `ext4`.
        pub format: Maybe<FilesystemType>,
        /// Mount options.
        #[serde(default)]
        pub options: List<Line>,
    }
}
