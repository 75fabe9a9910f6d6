//! What both programs must know of unit files, read as systemd reads them.

use std::borrow::Cow;
use std::ops::Range;

use super::UNIT_DIR;

/// A unit's name in parts: `getty`, `tty1` and `service`.
pub struct NameParts<'a> {
    pub prefix: &'a str,
    pub instance: Option<&'a str>,
    pub kind: &'a str,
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

/// The template of an instance.
pub fn template_of(unit: &str) -> Option<String> {
    let parts = unit.contains('@').then(|| NameParts::of(unit))?;
    parts.instance.filter(|instance| !instance.is_empty()).map(|_| parts.with_instance(""))
}

/// The unit's own name, then its template's.
pub fn unit_file_names(unit: &str) -> Vec<String> {
    [unit.to_owned()].into_iter().chain(template_of(unit)).collect()
}

/// Where an administrator's file and drop-in folder for `unit` would lie.
pub fn own_unit_paths(unit: &str) -> Vec<String> {
    unit_file_names(unit)
        .iter()
        .flat_map(|name| [format!("{UNIT_DIR}/{name}"), format!("{UNIT_DIR}/{name}.d")])
        .collect()
}

/// What the `[Install]` sections of a unit and its drop-ins come to.
#[derive(Debug, Default, PartialEq)]
pub struct Install {
    pub wanted_by: Vec<String>,
    pub required_by: Vec<String>,
    pub upheld_by: Vec<String>,
    pub alias: Vec<String>,
    pub also: Vec<String>,
    pub default_instance: Option<String>,
}

impl Install {
    /// `texts` are the unit's file, then its drop-ins in the order of their names.
    pub fn read<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut install = Self::default();
        for text in texts.into_iter().filter(|text| text.contains("[Install]")) {
            // Earlier lines matter only if one of them may be continued.
            let before = &text[..text.find('\\').unwrap_or(text.len())];
            let section = before.match_indices('[').find(|(at, _)| text[*at..].starts_with("[Install]"));
            let start = section.and_then(|(at, _)| text[..at].rfind('\n')).unwrap_or(0);
            let mut is_inside = false;
            for line in logical_lines(&text[start..]) {
                if line.text.starts_with('[') {
                    is_inside = line.text == "[Install]";
                } else if is_inside && let Some((key, value)) = line.text.split_once('=') {
                    install.assign(key.trim_ascii_end(), value.trim_ascii_start());
                }
            }
        }
        install
    }

    /// Whether an empty value for `key` clears the earlier ones.
    pub fn can_reset(key: &str) -> bool {
        key != "Also"
    }

    fn assign(&mut self, key: &str, value: &str) {
        let list = match key {
            "WantedBy" => &mut self.wanted_by,
            "RequiredBy" => &mut self.required_by,
            "UpheldBy" => &mut self.upheld_by,
            "Alias" => &mut self.alias,
            "Also" => &mut self.also,
            "DefaultInstance" => {
                self.default_instance = (!value.is_empty()).then(|| value.to_owned());
                return;
            }
            _ => return,
        };
        if value.is_empty() && Self::can_reset(key) {
            list.clear();
        }
        list.extend(value.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()));
    }

    /// Each unit that pulls this one in, with the ending of the folder where the link goes.
    pub fn dependents(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let lists = [&self.wanted_by, &self.required_by, &self.upheld_by].into_iter().zip(LINK_FOLDERS);
        lists.flat_map(|(units, ending)| units.iter().map(move |unit| (unit.as_str(), ending)))
    }
}

/// The endings of the folders that hold the links which enable units.
pub const LINK_FOLDERS: [&str; 3] = ["wants", "requires", "upholds"];

/// A line without comments, and with the lines that continue it.
pub struct LogicalLine<'a> {
    /// Whatever was left out in joining has become spaces, so an offset here is an offset from `start` in the file.
    pub text: Cow<'a, str>,
    pub start: usize,
    /// Where in the file the second and later physical lines start.
    pub continued: Vec<usize>,
}

impl LogicalLine<'_> {
    /// Its bytes in the file.
    pub fn place(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    fn trimmed(mut self) -> Option<Self> {
        self.start += self.text.len() - self.text.trim_ascii_start().len();
        self.text = match self.text {
            Cow::Borrowed(text) => text.trim_ascii().into(),
            Cow::Owned(text) => text.trim_ascii().to_owned().into(),
        };
        self.continued.retain(|&start| start > self.start);
        (!self.text.is_empty()).then_some(self)
    }
}

pub fn logical_lines(text: &str) -> Vec<LogicalLine<'_>> {
    let mut lines = Vec::new();
    let mut open: Option<LogicalLine<'_>> = None;
    for (start, physical) in physical_lines(text) {
        if physical.trim_ascii_start().starts_with(['#', ';']) {
            continue;
        }
        let mut line = match open.take() {
            None => LogicalLine { text: physical.into(), start, continued: Vec::new() },
            Some(mut line) => {
                let gap = " ".repeat(start - line.place().end);
                line.text.to_mut().extend([&gap, physical]);
                line.continued.push(start);
                line
            }
        };
        if physical.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            line.text.to_mut().pop();
            open = Some(line);
        } else {
            lines.extend(line.trimmed());
        }
    }
    lines.extend(open.and_then(LogicalLine::trimmed));
    lines
}

/// Each line and its offset. systemd ends a line at LF, CR or CRLF, and skips a byte order mark.
fn physical_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    std::iter::from_fn(move || {
        let start = text.len() - rest.len();
        let (line, ending) =
            rest.split_at(rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len()));
        rest = ending.strip_prefix("\r\n").or(ending.get(1..)).unwrap_or_default();
        (start < text.len()).then_some((start, line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn install_sections_are_read_as_systemd_reads_them() {
        for (texts, wanted_by) in [
            (&["[Install]\nWantedBy=a \\\n# b \\\n; c\n  d\nWantedBy = \"e\""][..], &["a", "d", "e"][..]),
            (&["\u{feff}[Install]\r\nWantedBy=a \\\r\n b\r\n"], &["a", "b"]),
            (&["[Service]\nExecStart=x \\\n[Install]\nWantedBy=a"], &[]),
            (&["[Service]\nExecStart=x \\\\\n[Install]\nWantedBy=a"], &["a"]),
            (&["[Install]\nWantedBy=a\nWantedBy=\nWantedBy=b"], &["b"]),
            (&["[Install]\nWantedBy=a", "WantedBy=b", "[Install]\nWantedBy=c"], &["a", "c"]),
            (&["[Install]\nWantedBy=a", "[Install]\nWantedBy="], &[]),
        ] {
            assert_eq!(Install::read(texts.iter().copied()).wanted_by, wanted_by, "{texts:?}");
        }
        let install = Install::read(["[Install]\nAlso=a\nAlso=\nDefaultInstance=b\nDefaultInstance="]);
        assert_eq!(install, Install { also: vec!["a".into()], ..Install::default() });
    }
}
