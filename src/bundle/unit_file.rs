//! What both programs must know of unit files, read as systemd reads them.

use super::UNIT_DIR;

/// A unit's name in parts: `getty`, `tty1` and `service`.
pub struct NameParts<'a> {
    pub prefix: &'a str,
    pub instance: Option<&'a str>,
    kind: &'a str,
}

impl<'a> NameParts<'a> {
    pub fn of(unit: &'a str) -> Self {
        let (stem, kind) = unit.rsplit_once('.').unwrap_or((unit, ""));
        let (prefix, instance) = stem.split_once('@').map_or((stem, None), |(prefix, rest)| (prefix, Some(rest)));
        Self { prefix, instance, kind }
    }

    pub fn with_instance(&self, instance: &str) -> String {
        let at = self.instance.map(|_| format!("@{instance}")).unwrap_or_default();
        format!("{}{at}.{}", self.prefix, self.kind)
    }
}

/// The unit's own name, then its template's.
pub fn unit_file_names(unit: &str) -> Vec<String> {
    let mut names = vec![unit.to_owned(), NameParts::of(unit).with_instance("")];
    names.dedup();
    names
}

/// Where an administrator's file and drop-in folder for `unit` would lie.
pub fn own_unit_paths(unit: &str) -> Vec<String> {
    unit_file_names(unit)
        .iter()
        .flat_map(|name| [format!("{UNIT_DIR}/{name}"), format!("{UNIT_DIR}/{name}.d")])
        .collect()
}
