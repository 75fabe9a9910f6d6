//! What is wrong, where, and what to do about it.

mod formats;
mod render;
mod span;

use std::collections::{HashMap, HashSet};

pub use render::{Format, human, render};
pub use span::{FileId, SourceLines, Span, Spanned};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// A kind of mistake. Its name never changes, since manifests waive it and tools match on it.
#[derive(Debug)]
pub struct Code {
    pub name: &'static str,
    pub severity: Severity,
    /// Whether a whole bundle can still be built, so that `waive` may silence it.
    pub is_waivable: bool,
    /// Markdown: what the rule catches, and why that would hurt.
    pub explanation: &'static str,
}

impl Code {
    /// The explanation's first sentence.
    pub fn summary(&self) -> &'static str {
        self.explanation.split_inclusive(". ").next().unwrap_or_default().trim_end()
    }
}

/// Declares a file's codes, and `CODES`, which lists them for `check::all_codes`.
///
/// Each is a `Warning`, an `Error` that can be waived, or `Fatal`: an error that leaves a part of the bundle out.
macro_rules! codes {
    (@severity Warning) => { $crate::diagnostic::Severity::Warning };
    (@severity Error) => { $crate::diagnostic::Severity::Error };
    (@severity Fatal) => { $crate::diagnostic::Severity::Error };
    (@is_waivable Fatal) => { false };
    (@is_waivable $other:ident) => { true };
    ($($constant:ident = $class:ident $name:literal, $explanation:literal;)*) => {
        $(pub const $constant: &$crate::diagnostic::Code = &$crate::diagnostic::Code {
            name: $name,
            severity: $crate::diagnostic::codes!(@severity $class),
            is_waivable: $crate::diagnostic::codes!(@is_waivable $class),
            explanation: $explanation,
        };)*
        pub const CODES: &[&$crate::diagnostic::Code] = &[$($constant),*];
    };
}
pub(crate) use codes;

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: &'static Code,
    pub span: Span,
    pub message: String,
    pub help: String,
    /// Other places involved, each with its part in the fault.
    pub related: Vec<(Span, String)>,
    /// The source lines hold a secret, so no diagnostic may quote them.
    pub confidential: bool,
    /// The code's own answer, unless `waivable` says otherwise.
    pub is_waivable: bool,
    /// The nodes on which it was found; none for a fault of the whole cluster.
    pub nodes: Vec<String>,
    /// Places of the maps in which something is missing, if that is its complaint.
    missing_from: Vec<Span>,
}

impl Diagnostic {
    pub fn also(&mut self, span: Span, label: impl Into<String>) -> &mut Self {
        if span != self.span {
            self.related.push((span, label.into()));
        }
        self
    }

    /// Says that something is missing from a map, given by its own place, its key's or that of one of its values.
    /// If the map has an entry that could not be read, this may only follow from that, and is not shown.
    pub fn missing_from(&mut self, map: Span) -> &mut Self {
        self.missing_from.push(map);
        self
    }

    /// Says that here, unlike elsewhere, a fatal code leaves nothing out of the bundle.
    pub fn waivable(&mut self) -> &mut Self {
        self.is_waivable = true;
        self
    }

    pub fn confidential(&mut self) -> &mut Self {
        self.confidential = true;
        self
    }
}

/// The diagnostics of a run. Work goes on after an error, so that one run shows them all.
#[derive(Clone, Debug, Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    /// Where each diagnostic that `absorb` has seen is kept: by code, place and turn at that place.
    absorbed: HashMap<(&'static str, Span, usize), usize>,
    /// The places of maps that lost an entry in reading.
    damaged: HashSet<Span>,
    /// The places of the waivers that have silenced something.
    pub used_waivers: HashSet<Span>,
}

impl Report {
    /// `message` gives the cause and `help` the fix. Neither needs to name the node.
    pub fn add(
        &mut self,
        code: &'static Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> &mut Diagnostic {
        let (message, help): (String, String) = (message.into(), help.into());
        let help = match pasted_character(&message) {
            Some(what) => format!("this holds {what}, perhaps pasted from a document; {help}"),
            None => help,
        };
        let at = self.diagnostics.len();

        self.diagnostics.push(Diagnostic {
            code,
            span,
            message,
            help,
            related: Vec::new(),
            confidential: false,
            is_waivable: code.is_waivable,
            nodes: Vec::new(),
            missing_from: Vec::new(),
        });
        &mut self.diagnostics[at]
    }

    /// Takes in what was found on one node. A mistake in a shared layer stays one diagnostic, which lists its nodes.
    pub fn absorb(&mut self, node: &str, found: Report) {
        let mut seen: HashMap<(&str, Span), Vec<String>> = HashMap::new();
        self.damaged.extend(found.damaged);
        self.used_waivers.extend(found.used_waivers);
        for diagnostic in found.diagnostics {
            let here = seen.entry((diagnostic.code.name, diagnostic.span)).or_default();
            if here.contains(&diagnostic.message) {
                continue;
            }
            let key = (diagnostic.code.name, diagnostic.span, here.len());
            here.push(diagnostic.message.clone());
            let at = *self.absorbed.entry(key).or_insert(self.diagnostics.len());
            if at == self.diagnostics.len() {
                self.diagnostics.push(diagnostic);
            }
            let nodes = &mut self.diagnostics[at].nodes;
            if nodes.last().is_none_or(|last| last != node) {
                nodes.push(node.to_owned());
            }
        }
    }

    pub fn append(&mut self, other: Report) {
        self.diagnostics.extend(other.diagnostics);
        self.damaged.extend(other.damaged);
        self.used_waivers.extend(other.used_waivers);
    }

    pub fn mark_damaged(&mut self, places: impl IntoIterator<Item = Span>) {
        self.damaged.extend(places);
    }

    pub fn retain(&mut self, keep: impl FnMut(&Diagnostic) -> bool) {
        self.absorbed.clear();
        self.diagnostics.retain(keep);
    }

    pub fn retain_mut(&mut self, keep: impl FnMut(&mut Diagnostic) -> bool) {
        self.absorbed.clear();
        self.diagnostics.retain_mut(keep);
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.code.severity == severity).count()
    }

    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// In the order of the files, each mistake once.
    pub fn sorted(&self) -> Vec<&Diagnostic> {
        let mut sorted: Vec<_> = self.diagnostics.iter().collect();
        let may_follow = |each: &Diagnostic| each.missing_from.iter().any(|map| self.damaged.contains(map));
        // A run that fails always shows why.
        if sorted.iter().any(|each| each.code.severity == Severity::Error && !may_follow(each)) {
            sorted.retain(|each| !may_follow(each));
        }
        sorted.sort_by_key(|each| (each.span, each.code.name, &each.message));
        sorted.dedup_by_key(|each| (each.span, each.code.name, each.message.clone()));
        sorted
    }
}

/// A character that makes a quoted word look right when it is not.
fn pasted_character(message: &str) -> Option<&'static str> {
    const KINDS: [(&str, &str); 4] = [
        ("\u{a0}\u{202f}", "a no-break space"),
        ("\u{2018}\u{2019}\u{201c}\u{201d}\u{201e}", "a typographic quote"),
        ("\u{2010}\u{2011}\u{2013}\u{2014}\u{2212}", "a typographic dash"),
        ("\u{ad}\u{200b}\u{200e}\u{2060}\u{feff}", "an invisible character"),
    ];
    if message.is_ascii() && !message.contains("\\u{") {
        return None;
    }
    let is_there = |c: char| message.contains(c) || message.contains(&c.escape_unicode().to_string());
    KINDS.into_iter().find(|(characters, _)| characters.chars().any(is_there)).map(|(_, what)| what)
}

/// The candidate that `word` most likely misspells.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let word = plain(word.get(..word.floor_char_boundary(256))?);
    let scored = candidates.into_iter().map(|each| (strsim::osa_distance(&word, &plain(each)), each));
    scored.filter(|&(distance, _)| distance <= (word.len() / 3).clamp(1, 4)).min().map(|(_, each)| each)
}

/// The candidate that differs from `word` by two letters at most, or by one if it is short.
pub fn slip<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let alike = candidates.into_iter().filter(|each| each.len().abs_diff(word.len()) <= 2);
    closest(word, alike).filter(|likely| strsim::osa_distance(&likely.to_lowercase(), &word.to_lowercase()) <= 2)
}

/// A fix for an unknown word: the likely one or, failing that, the choices, or else `otherwise`.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match closest(word, candidates.iter().copied()) {
        Some(likely) => format!("did you mean `{likely}`?"),
        None if (1..=16).contains(&candidates.len()) => format!("use one of `{}`", candidates.join("`, `")),
        None => otherwise.to_owned(),
    }
}
