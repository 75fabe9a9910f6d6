//! The release that this program was built as, for `delivery.executor: release`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::blueprint::executor::{Release, file_name};
use crate::bundle::{Arch, Invalid};

static OWN: OnceLock<Release> = OnceLock::new();

/// Says where the executors of this build are published. `sums` is what `sha256sum` prints for them.
pub fn declare(url: &str, sums: &str) -> Result<(), String> {
    let release = parse(url, sums).map_err(|invalid| invalid.to_string())?;
    OWN.get_or_init(|| release);
    Ok(())
}

/// `None` in a build from source.
pub fn own() -> Option<&'static Release> {
    OWN.get()
}

fn parse(url: &str, listing: &str) -> Result<Release, Invalid> {
    let mut sums = BTreeMap::new();
    for (sum, path) in listing.lines().filter_map(|line| line.trim().split_once(' ')) {
        if let Some(arch) = Arch::ALL.into_iter().find(|arch| path.ends_with(&file_name(*arch))) {
            sums.insert(arch, sum.parse()?);
        }
    }
    if sums.is_empty() {
        return Err(Invalid::new("no executor has a hash", "give the output of `sha256sum swc-boot-*`"));
    }
    Ok(Release { url: url.parse()?, sums })
}
