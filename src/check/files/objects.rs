//! The Secrets among `kubernetes.manifests`.

use super::formats::{self, Format};
use super::holes::with_stand_ins;
use super::table::READERS;
use crate::blueprint::Compiled;
use crate::diagnostic::Report;
use crate::distribution::manifest_path;

pub(super) fn check_manifests(Compiled { node, blueprint, .. }: &Compiled<'_>, report: &mut Report) {
    let Some(reader) = READERS.iter().find(|reader| reader.format == Format::Objects) else { return };
    for (name, manifest) in &node.manifests {
        let path = manifest_path(node, name);
        let text = manifest.content.as_ref().or(manifest.template.as_ref());
        let place = text.map(|text| text.span).or_else(|| blueprint.copied_from.get(&path).copied());
        let Some((file, place)) = blueprint.files.get(&path).zip(place) else { continue };
        let reading = formats::read(reader, Format::Secrets, &with_stand_ins(&file.content));
        for found in reading.findings.sorted() {
            let (line, column) = (found.span.line as usize, found.span.column as usize);
            report.add(found.code, place.within(line, column, 1), &*found.message, &*found.help).confidential();
        }
    }
}
