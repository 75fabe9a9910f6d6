//! systemd units, drop-ins and tmpfiles rules.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use crate::bundle::logical_lines;
use crate::diagnostic::Span;

/// The text of a unit or drop-in, and where in the manifest its lines come from.
#[derive(Clone, Debug)]
pub struct UnitText {
    pub text: Arc<str>,
    pub origin: Span,
    /// It was generated with `UnitFile::detached`.
    pub is_detached: bool,
    /// For generated text, the lines that one setting caused.
    line_origins: Vec<(usize, Span)>,
    /// What generated text was made from.
    entries: Option<Arc<[Directive]>>,
}

/// One `Key=value` of a unit, in systemd's syntax.
pub struct Setting<'a> {
    pub key: Cow<'a, str>,
    pub value: Cow<'a, str>,
    /// The manifest gives it, and not the compiler.
    pub is_written: bool,
}

/// The settings of a unit that the manifest gives as text.
pub fn settings_of(text: &str) -> Vec<Setting<'static>> {
    borrowed_settings(text).into_iter().map(Setting::into_owned).collect()
}

fn borrowed_settings(text: &str) -> Vec<Setting<'_>> {
    fn read(line: &str) -> Option<Setting<'_>> {
        let (key, value) = line.split_once('=')?;
        Some(Setting { key: key.trim_ascii().into(), value: value.trim_ascii().into(), is_written: true })
    }
    let settings = logical_lines(text).into_iter().filter_map(|line| match line.text {
        Cow::Borrowed(line) => read(line),
        Cow::Owned(line) => read(&line).map(Setting::into_owned),
    });
    settings.collect()
}

impl Setting<'_> {
    fn into_owned(self) -> Setting<'static> {
        Setting {
            key: self.key.into_owned().into(),
            value: self.value.into_owned().into(),
            is_written: self.is_written,
        }
    }
}

impl UnitText {
    pub fn written(text: &str, origin: Span) -> Self {
        Self { text: text.into(), origin, is_detached: false, line_origins: Vec::new(), entries: None }
    }

    /// Starts a generated unit on every boot. Written text stays as it is.
    pub fn installed(self) -> Self {
        let Some(entries) = &self.entries else { return self };
        UnitFile { entries: entries.to_vec(), is_detached: self.is_detached }.installed().finish(self.origin)
    }

    pub fn settings(&self) -> Vec<Setting<'_>> {
        let Some(entries) = &self.entries else { return borrowed_settings(&self.text) };
        let mut settings = Vec::new();
        for entry in entries.iter() {
            let (key, value) = entry.line.split_once('=').unwrap_or_default();
            settings.push(Setting { key: key.into(), value: value.into(), is_written: entry.origin.is_some() });
        }
        settings
    }

    /// The manifest's place for a piece of the text. Lines and columns count characters from 0.
    pub fn locate(&self, line: usize, column: usize, length: usize) -> Span {
        match self.line_origins.iter().find(|(at, _)| *at == line) {
            Some((_, span)) => *span,
            None => self.origin.within(line, column, length),
        }
    }
}

/// A unit as data. Values are in systemd's syntax: pass users' text through `text`, `word` or `command`.
#[derive(Clone, Debug, Default)]
pub struct UnitFile {
    entries: Vec<Directive>,
    is_detached: bool,
}

#[derive(Clone, Debug)]
struct Directive {
    section: Box<str>,
    line: String,
    origin: Option<Span>,
}

impl UnitFile {
    pub fn new(description: &str) -> Self {
        Self::default().unit("Description", text(description))
    }

    pub fn set(mut self, section: &str, key: &str, value: impl Display) -> Self {
        self.entries.push(Directive { section: section.into(), line: format!("{key}={value}"), origin: None });
        self
    }

    pub fn unit(self, key: &str, value: impl Display) -> Self {
        self.set("Unit", key, value)
    }

    pub fn service(self, key: &str, value: impl Display) -> Self {
        self.set("Service", key, value)
    }

    /// Says which setting caused the directive set last.
    pub fn because(mut self, origin: Span) -> Self {
        if let Some(last) = self.entries.last_mut() {
            last.origin = Some(origin);
        }
        self
    }

    pub fn without(mut self, section: &str, key: &str) -> Self {
        self.entries.retain(|each| &*each.section != section || each.line.split('=').next() != Some(key));
        self
    }

    /// The words of every directive called `key`.
    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = self.entries.iter().filter_map(move |each| each.line.strip_prefix(key)?.strip_prefix('='));
        values.flat_map(str::split_whitespace)
    }

    /// Pulls `other` in, and starts after it.
    pub fn needs(self, other: impl Display) -> Self {
        self.unit("Wants", &other).unit("After", &other)
    }

    pub fn needs_all(self, others: impl IntoIterator<Item: Display>) -> Self {
        others.into_iter().fold(self, Self::needs)
    }

    /// Keeps the unit from holding back `multi-user.target`, and with it `cloud-final.service`. Every unit that can
    /// wait without end, or follows one that can, needs this.
    pub fn detached(mut self) -> Self {
        self.is_detached = true;
        let unit = self.unit("DefaultDependencies", "no").unit("After", "basic.target");
        unit.unit("Conflicts", "shutdown.target").unit("Before", "shutdown.target")
    }

    /// Sends its output to the console too, since a node that fails at first boot is usually unreachable.
    pub fn on_console(self) -> Self {
        self.service("StandardOutput", "journal+console").service("StandardError", "journal+console")
    }

    /// Starts it on every boot.
    pub fn installed(self) -> Self {
        self.set("Install", "WantedBy", "multi-user.target")
    }

    pub fn finish(mut self, origin: Span) -> UnitText {
        let rank = |section: &str| (section != "Unit", section == "Install");
        self.entries.sort_by(|a, b| (rank(&a.section), &a.section).cmp(&(rank(&b.section), &b.section)));
        let mut out = String::new();
        let mut line_origins = Vec::new();
        let mut lines = 0;
        for section in self.entries.chunk_by(|a, b| a.section == b.section) {
            let gap = if lines == 0 { "" } else { "\n" };
            out.extend([gap, "[", &section[0].section, "]\n"]);
            lines += gap.len() + 1;
            for directive in section {
                line_origins.extend(directive.origin.map(|span| (lines, span)));
                out.extend([&directive.line, "\n"]);
                lines += 1;
            }
        }
        UnitText {
            text: out.into(),
            origin: Span { verbatim: false, ..origin },
            is_detached: self.is_detached,
            line_origins,
            entries: Some(self.entries.into()),
        }
    }
}

/// One line of text or a path, for a directive that knows specifiers but no quotes.
pub fn text(text: &str) -> String {
    one_line(&text.replace('%', "%%"))
}

/// A raw value, kept from swallowing the next line with a final backslash. systemd drops the added space again.
pub fn one_line(value: &str) -> String {
    value.to_owned() + if value.ends_with('\\') { " " } else { "" }
}

/// One word for a directive that knows quotes, escapes and specifiers, such as `Environment=`.
pub fn word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:,@+=".contains(c)) {
        return text.to_owned();
    }
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '%' => out.push_str("%%"),
            '\n' => out.push_str("\\n"),
            // systemd refuses a line that holds a Unicode noncharacter, but not its bytes.
            _ if c.is_control() || matches!(u32::from(c), 0xfdd0..=0xfdef) || u32::from(c) & 0xfffe == 0xfffe => {
                out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("\\x{byte:02x}")));
            }
            _ => out.push(c),
        }
    }
    out + "\""
}

/// One argument of an `Exec` line.
pub fn argument(text: &str) -> String {
    word(&text.replace('$', "$$"))
}

/// An `Exec` line whose words reach the program exactly.
pub fn command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    // systemd expands no variables in the program's own path.
    let escape = |(index, each): (usize, S)| if index == 0 { word(each.as_ref()) } else { argument(each.as_ref()) };
    words.into_iter().enumerate().map(escape).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_lose_every_special_meaning() {
        let line = command(["/bin/app", "prod 100% $HOME", ";", "", "a\"\\\n\t"]);
        assert_eq!(line, r#"/bin/app "prod 100%% $$HOME" ";" "" "a\"\\\n\x09""#);
    }

    #[test]
    fn sections_come_in_the_usual_order() {
        let unit = UnitFile::new("5%").installed().service("Type", "exec").unit("After", "a.service");
        let expected = "[Unit]\nDescription=5%%\nAfter=a.service\n\n[Service]\nType=exec\n\n[Install]\nWantedBy=multi-user.target\n";
        assert_eq!(&*unit.finish(Span::default()).text, expected);
    }
}
