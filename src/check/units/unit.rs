//! A unit as the node will see it: its file and drop-ins, merged.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use super::text::{self, Item, Place, Section, Setting, UnitFile};
use crate::bundle::{Install, NameParts};
use crate::diagnostic::Span;
use crate::syntax::unit::UnitText;

/// A unit file or drop-in, and where it was written.
#[derive(Clone)]
pub struct Text<'a> {
    pub file: Arc<UnitFile>,
    source: &'a str,
    origin: Origin<'a>,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Unit(&'a UnitText),
    File(Span),
}

type ByText = RwLock<HashMap<Box<str>, Arc<UnitFile>>>;

/// Shared texts come with the first nodes, so later ones are mostly a single node's own.
const MOST_KEPT: usize = 512;

/// Most nodes share most texts. There is a map for each section that a unit type can own.
static READ: LazyLock<[ByText; Section::ALL.len()]> = LazyLock::new(Default::default);

impl<'a> Text<'a> {
    pub fn of_unit(unit: &str, text: &'a UnitText) -> Self {
        Self { origin: Origin::Unit(text), ..Self::read(unit, &text.text, text.origin) }
    }

    pub fn read(unit: &str, source: &'a str, span: Span) -> Self {
        let own = Section::of_type(kind(unit));
        let cache = &READ[own.unwrap_or(Section::Unit) as usize];
        let known = cache.read().unwrap_or_else(PoisonError::into_inner).get(source).cloned();
        let file = known.unwrap_or_else(|| {
            let file = Arc::new(UnitFile::read(source, own));
            let mut cache = cache.write().unwrap_or_else(PoisonError::into_inner);
            if cache.len() < MOST_KEPT {
                cache.insert(source.into(), file.clone());
            }
            file
        });
        Self { file, source, origin: Origin::File(span) }
    }

    pub fn span_of(&self, place: &Place) -> Span {
        let piece = self.source.get(place.clone()).unwrap_or_default();
        let length = piece.lines().next().unwrap_or_default().chars().count();
        let before = self.source.get(..place.start).unwrap_or_default();
        let (line, column) = (before.matches('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count());
        match self.origin {
            Origin::Unit(text) => text.locate(line, column, length),
            Origin::File(span) => span.within(line, column, length),
        }
    }
}

/// What the manifest says of one unit.
#[derive(Clone, Default)]
pub struct Declared<'a> {
    pub span: Span,
    pub content: Option<Text<'a>>,
    /// By file name, which is the order in which systemd reads them.
    pub drop_ins: BTreeMap<&'a str, Text<'a>>,
    /// What the manifest says, if anything.
    pub enabled: Option<(bool, Span)>,
    pub is_enabled: bool,
    pub masked: bool,
    /// It exists, even without `content`.
    pub generated: bool,
    /// Only the raw settings of a carrier speak of it.
    pub is_carried: bool,
}

impl Declared<'_> {
    pub fn has_text(&self) -> bool {
        self.content.is_some() || !self.drop_ins.is_empty()
    }
}

/// A setting that is in force.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub setting: &'a Setting,
    pub text: &'a Text<'a>,
}

impl std::ops::Deref for Found<'_> {
    type Target = Setting;

    fn deref(&self) -> &Setting {
        self.setting
    }
}

impl<'a> Found<'a> {
    pub fn span(&self) -> Span {
        self.text.span_of(&self.place)
    }

    pub fn mentions(self) -> impl Iterator<Item = Mention<'a>> {
        self.setting.items.iter().map(move |item| Mention { key: self.key, item, text: self.text })
    }
}

/// A unit, program, file or account that a setting names.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub key: &'static str,
    pub item: &'a Item,
    text: &'a Text<'a>,
}

impl Mention<'_> {
    pub fn span(&self) -> Span {
        self.text.span_of(&self.item.place)
    }
}

pub struct Unit<'a> {
    pub name: &'a str,
    pub span: Span,
    /// The manifest gives its whole text, and not only drop-ins for a unit of the image.
    pub is_whole: bool,
    pub enabled: Option<(bool, Span)>,
    pub is_enabled: bool,
    pub masked: bool,
    pub settings: Vec<Found<'a>>,
    /// An empty `ExecStart=` has removed the command of the image's unit.
    pub clears_start: bool,
}

/// An empty value for one of a group clears them all.
pub const LISTENERS: fn(&str) -> bool = |key| key.starts_with("Listen");
pub const TIMERS: fn(&str) -> bool = |key| key == "OnCalendar" || key.starts_with("On") && key.ends_with("Sec");
pub const WATCHES: fn(&str) -> bool = |key| key.starts_with("Path") || key == "DirectoryNotEmpty";

/// Dependencies that make the unit fail when the other is absent.
pub const NEEDS: &[&str] = &["Requires", "Requisite", "BindsTo", "BindTo"];
/// The other dependencies. Like those above, they cannot be cleared.
pub const REFERS: &[&str] = &[
    "Wants",
    "Upholds",
    "After",
    "Before",
    "Conflicts",
    "PartOf",
    "OnFailure",
    "OnSuccess",
    "PropagatesReloadTo",
    "ReloadPropagatedFrom",
    "PropagatesStopTo",
    "StopPropagatedFrom",
    "JoinsNamespaceOf",
];
pub const STARTED_BY: &[&str] = &["WantedBy", "RequiredBy", "UpheldBy"];

pub fn kind(name: &str) -> &str {
    NameParts::of(name).kind
}

pub fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

impl<'a> Unit<'a> {
    /// `template` serves an instance, which reads the template's drop-ins too.
    pub fn merge(name: &'a str, own: Option<&'a Declared<'a>>, template: Option<&'a Declared<'a>>) -> Self {
        let layers = || own.into_iter().chain(template);
        let content = layers().find_map(|declared| declared.content.as_ref());
        let mut drop_ins: Vec<_> = layers().flat_map(|declared| &declared.drop_ins).collect();
        drop_ins.sort_by_key(|(file, _)| **file);
        drop_ins.dedup_by_key(|(file, _)| **file);
        let mut unit = Self {
            name,
            span: layers().next().map(|declared| declared.span).unwrap_or_default(),
            is_whole: content.is_some(),
            enabled: own.and_then(|declared| declared.enabled),
            is_enabled: own.is_some_and(|declared| declared.is_enabled),
            masked: layers().any(|declared| declared.masked),
            settings: Vec::new(),
            clears_start: false,
        };
        for text in content.into_iter().chain(drop_ins.into_iter().map(|(_, text)| text)) {
            for setting in &text.file.settings {
                unit.apply(Found { setting, text });
            }
        }
        unit
    }

    fn apply(&mut self, found: Found<'a>) {
        let key = found.key;
        if !found.value.is_empty() {
            self.settings.push(found);
        } else if !found.rejected && !NEEDS.contains(&key) && !REFERS.contains(&key) && Install::can_reset(key) {
            self.clears_start |= key == "ExecStart";
            let group = [LISTENERS, TIMERS, WATCHES].into_iter().find(|group| group(key));
            self.settings.retain(|earlier| earlier.key != key && !group.is_some_and(|group| group(earlier.key)));
        }
    }

    pub fn kind(&self) -> &'a str {
        kind(self.name)
    }

    pub fn is_template(&self) -> bool {
        stem(self.name).ends_with('@')
    }

    /// Rejected values are among these, so that one mistake does not make a second.
    pub fn all(&self, key: &'static str) -> impl DoubleEndedIterator<Item = Found<'a>> {
        self.settings.iter().copied().filter(move |found| found.key == key)
    }

    pub fn has(&self, key: &'static str) -> bool {
        self.all(key).next().is_some()
    }

    pub fn last(&self, key: &'static str) -> Option<Found<'a>> {
        self.all(key).rfind(|found| !found.rejected)
    }

    /// The setting in force, if its value is one of `values`.
    pub fn is(&self, key: &'static str, values: &[&str]) -> Option<Found<'a>> {
        self.last(key).filter(|found| values.contains(&found.value.as_str()))
    }

    pub fn flag(&self, key: &'static str) -> Option<bool> {
        self.last(key).and_then(|found| text::boolean(&found.value))
    }

    pub fn yes(&self, key: &'static str) -> Option<Found<'a>> {
        self.last(key).filter(|found| text::boolean(&found.value) == Some(true))
    }

    pub fn seconds(&self, key: &'static str) -> Option<f64> {
        self.last(key).and_then(|found| text::seconds(&found.value))
    }

    pub fn mentions(&self, keys: &[&str]) -> impl Iterator<Item = Mention<'a>> {
        self.settings.iter().filter(|found| keys.contains(&found.key)).flat_map(|found| found.mentions())
    }

    /// What `mention` names, unless specifiers leave that open.
    pub fn resolve(&self, mention: Mention<'a>) -> Option<Cow<'a, str>> {
        let written = mention.item.text.as_str();
        if written.contains('%') { text::expand_name(written, self.name).map(Into::into) } else { Some(written.into()) }
    }

    /// The unit that a timer, socket, path or automount starts, and the setting that names it.
    pub fn triggers(&self) -> Option<(String, Option<Mention<'a>>)> {
        let (key, ending) = match self.kind() {
            "timer" | "path" => ("Unit", ".service"),
            "socket" if self.yes("Accept").is_some() => ("", "@.service"),
            "socket" => ("Service", ".service"),
            "automount" => ("", ".mount"),
            _ => return None,
        };
        if let Some(found) = self.all(key).next() {
            let mention = found.mentions().next()?;
            return Some((self.resolve(mention)?.into_owned(), Some(mention)));
        }
        let own = stem(self.name);
        let own = if ending.starts_with('@') { own.split('@').next().unwrap_or(own) } else { own };
        self.is_whole.then(|| (format!("{own}{ending}"), None))
    }
}
