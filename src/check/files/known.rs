//! A node's files that have a known reader, whichever setting brings them.

use std::sync::Arc;

use super::formats::{self, Reading};
use super::table::{self, Reader};
use super::{Format, holes};
use crate::blueprint::Compiled;
use crate::bundle::{AbsPath, Mode, Owner, file_name};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::distribution::rules::raw;
use crate::feature::carrier;

pub struct KnownFile {
    pub path: String,
    pub reader: &'static Reader,
    /// The reader finds it by listing a folder.
    pub is_in_folder: bool,
    pub mode: Mode,
    pub owner: Owner,
    /// The setting that brings it.
    pub origin: Span,
    /// Where its text is written.
    place: Span,
    pub is_generated: bool,
    /// A carrier adds it to the end of the image's own file.
    pub is_appended: bool,
    pub reading: Arc<Reading>,
}

impl KnownFile {
    pub fn name(&self) -> &str {
        file_name(&self.path)
    }

    /// The place in the manifest's files of a place in the text.
    pub fn locate(&self, inside: Span) -> Span {
        let length = if inside.end_line == inside.line { inside.end_column.saturating_sub(inside.column) } else { 1 };
        self.place.within(inside.line as usize, inside.column as usize, length as usize)
    }

    pub fn add<'r>(
        &self,
        code: &'static Code,
        inside: Span,
        message: &str,
        help: impl Into<String>,
        report: &'r mut Report,
    ) -> &'r mut Diagnostic {
        let line = if self.place.verbatim { String::new() } else { format!(", line {}", inside.line + 1) };
        let diagnostic = report.add(code, self.locate(inside), format!("{}{line}: {message}", self.path), help);
        diagnostic.confidential = self.reading.may_hold_secret;
        diagnostic
    }

    /// Reports what was found in the text, but for what lies on a stand-in: the real value may well be right.
    pub fn relay(&self, found: &Report, report: &mut Report) {
        for finding in found.sorted().into_iter().filter(|finding| !self.reading.is_stand_in(finding.span)) {
            // The file reaches the node whole, whatever is wrong in it.
            self.add(finding.code, finding.span, &finding.message, &*finding.help, report).waivable();
        }
    }
}

/// Where the text of one of the blueprint's files is written, if the manifest gives it.
pub fn text_place(Compiled { node, blueprint, .. }: &Compiled<'_>, path: &AbsPath) -> Option<Span> {
    let written = node.settings.files.get(path)?;
    let text = written.content.as_ref().or(written.template.as_ref());
    text.map(|text| text.span).or_else(|| blueprint.copied_from.get(path).copied())
}

pub fn files(compiled: &Compiled<'_>) -> Vec<KnownFile> {
    let Compiled { node, blueprint, .. } = compiled;
    let reader_of = |path: &str| {
        let find = |path: &str| table::reader_of(path, node.system());
        find(&raw::at_default_place(node, path)).or_else(|| find(&node.real_path(path)))
    };
    let mut known = Vec::new();
    for (path, file) in &blueprint.files {
        let place = text_place(compiled, path);
        // Of the generated files, only these share their settings with the manifest's.
        let is_shared = || ["/etc/sysctl.d", "/etc/modules-load.d", "/etc/ssh"].iter().any(|it| path.is_under(it));
        if place.is_none() && !is_shared() {
            continue;
        }
        let Some((reader, is_in_folder)) = reader_of(path) else { continue };
        known.push(KnownFile {
            path: path.to_string(),
            reader,
            is_in_folder,
            mode: file.mode(),
            owner: file.owner.clone(),
            origin: file.origin,
            place: place.unwrap_or(file.origin),
            is_generated: place.is_none(),
            is_appended: false,
            reading: formats::read(reader, reader.format.of_file(path), &holes::with_stand_ins(&file.content)),
        });
    }
    for file in carrier::files(node) {
        let Some((reader, is_in_folder)) = reader_of(&file.path) else { continue };
        let is_a_part = file.is_appended && !reader.format.is_lines();
        let format = if is_a_part { Format::Unread } else { reader.format.of_file(&file.path) };
        known.push(KnownFile {
            reading: formats::read(reader, format, &file.content.as_deref().unwrap_or_default().into()),
            path: file.path.value,
            reader,
            is_in_folder,
            mode: file.mode,
            owner: file.owner,
            origin: file.path.span,
            place: file.place,
            is_generated: false,
            is_appended: file.is_appended,
        });
    }
    known
}
