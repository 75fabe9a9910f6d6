//! Rules over the files that other programs read.
//!
//! `table` says who reads a path. `formats` reads a text as that program does, once for all nodes, and `placing` judges
//! its name and mode. A file with no known reader draws nothing.

mod formats;
mod holes;
mod known;
mod objects;
mod placing;
mod table;

pub use formats::{Format, Setting};
pub use known::KnownFile;
pub use table::Wins;

use crate::blueprint::Compiled;
use crate::diagnostic::Report;
use crate::distribution::rules::raw;

crate::diagnostic::codes! {
    FILE_INVALID = Error "file-invalid",
        "The program that reads this path refuses the file, and so does not start or do its work. Waive this where the \
         node's own build of the program takes it.";
    FILE_PART_IGNORED = Warning "file-part-ignored",
        "The program that reads this path skips a line, a key or the whole text, and goes on without it.";
    FILE_IGNORED = Warning "file-ignored", "The program that reads this folder skips a file of this name or in this place.";
    FILE_MODE = Warning "file-mode", "The program that reads this path skips a file with this mode or owner, or cannot open it.";
    HOLE_UNQUOTED = Warning "boot-value-unquoted",
        "A secret or fact is escaped only between double quotes. Anywhere else, a space or symbol in it changes what \
         the file says.";
    OBJECT_SECRET_INLINE = Warning "object-secret-inline",
        "The value of a Kubernetes Secret is written out, so it reaches version control, golden trees and reviews.";
    OBJECT_SECRET_ENCODING = Warning "object-secret-encoding",
        "A Secret's `data` takes base64, and nothing encodes this value. The API would refuse it, or store other bytes.";
}

/// Gives the files that their programs will read, for the rules over what those add up to.
pub fn check(compiled: &Compiled<'_>, report: &mut Report) -> Vec<KnownFile> {
    holes::check(compiled, report);
    objects::check_manifests(compiled, report);
    let mut read = Vec::new();
    for file in known::files(compiled) {
        if file.is_generated {
            read.push(file);
        } else if placing::check(compiled, &file, report) {
            file.relay(&file.reading.findings, report);
            settings_for_kubernetes(compiled, &file, report);
            read.push(file);
        }
    }
    placing::misnamed(compiled, report);
    read
}

/// What is right in these files depends on the node's role and version, as in its raw settings.
fn settings_for_kubernetes(Compiled { node, .. }: &Compiled<'_>, file: &KnownFile, report: &mut Report) {
    let mut found = Report::default();
    for document in &file.reading.documents {
        match file.reader.format {
            Format::K3s => raw::k3s_file(node, document, &mut found),
            Format::Kubelet => raw::kubelet_file(node, document, &mut found),
            Format::KubeletArguments => raw::kubelet_arguments(node, document, &mut found),
            _ => {}
        }
    }
    file.relay(&found, report);
}
