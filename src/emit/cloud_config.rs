//! A bundle as `#cloud-config`. cloud-init reads YAML 1.1, so every string is quoted or a block.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::archive::{Effort, gzip, tar};
use super::payload::Payload;
use super::raw;
use crate::bundle::{AbsPath, BundleFile, Encoding, Mode, RECEIVED_PATH};
use crate::resolve::Node;
use crate::syntax::data::yaml;

/// Where the form `Files::Archived` puts its archive.
pub const ARCHIVE_PATH: &str = "/run/swc-bundle.tar.gz";

#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    Readable,
    /// Each on its own, where that is shorter.
    Compressed,
    /// In one tar.gz.
    Archived,
}

pub fn cloud_config(node: &Node<'_>, payload: &Payload, files: Files) -> Vec<u8> {
    let mut raw = raw::cloud_config(node);
    let mut out = String::with_capacity(payload.size() * 5 / 4 + 4096);
    out.push_str("#cloud-config\n");
    if !node.member.elastic {
        raw.remove("preserve_hostname");
        out.push_str("preserve_hostname: true\n");
    }
    let mut append_raw = |key: &str, out: &mut String| {
        if let Some(list) = raw.remove(key).filter(|list| list.as_array().is_some_and(|items| !items.is_empty())) {
            write!(out, "{}", yaml([&list])).ok();
        }
    };

    // cloud-init marks a module as done before it runs it, and does not sync. After a power cut, this repeats them.
    out.push_str("bootcmd:\n");
    let marks = "/var/lib/cloud/instance/sem/config_";
    command(
        &format!("test -e {RECEIVED_PATH} || rm -f {marks}write_files {marks}runcmd {marks}scripts_user"),
        &mut out,
    );
    append_raw("bootcmd", &mut out);

    out.push_str("write_files:\n");
    if files == Files::Archived {
        let archive = BundleFile { bytes: gzip(&tar(payload), Effort::Thorough).into(), mode: Mode::SECRET };
        write_file(&AbsPath::known(ARCHIVE_PATH), &archive, false, &mut out);
    } else {
        payload.0.iter().for_each(|(path, file)| write_file(path, file, files == Files::Compressed, &mut out));
    }
    append_raw("write_files", &mut out);

    out.push_str("runcmd:\n");
    if files == Files::Archived {
        command(&format!("(umask 022 && tar -xzpmf {ARCHIVE_PATH} -C / && rm {ARCHIVE_PATH})"), &mut out);
    }
    command("systemctl daemon-reload", &mut out);
    command(&format!("systemctl start --no-block {}", node.cluster.bootstrap_unit()), &mut out);
    append_raw("runcmd", &mut out);

    if !raw.is_empty() {
        write!(out, "{}", yaml([&Value::Object(raw)])).ok();
    }
    out.into_bytes()
}

fn command(line: &str, out: &mut String) {
    out.push_str("- ");
    quoted(line, out);
}

fn quoted(text: &str, out: &mut String) {
    out.push('"');
    Encoding::Json.escape(text, out);
    out.push_str("\"\n");
}

fn write_file(path: &AbsPath, file: &BundleFile, compress: bool, out: &mut String) {
    out.push_str("- path: ");
    quoted(path, out);
    writeln!(out, "  permissions: \"{}\"", file.mode).ok();
    let start = out.len();
    match std::str::from_utf8(&file.bytes) {
        Ok(text) if fits_a_block(text) => block(text, out),
        Ok(text) if !text.contains('\0') => {
            out.push_str("  content: ");
            quoted(text, out);
        }
        _ => out.push_str(&encoded("b64", &file.bytes)),
    }
    if compress {
        let compressed = encoded("gz+b64", &gzip(&file.bytes, Effort::Thorough));
        if compressed.len() < out.len() - start {
            out.replace_range(start.., &compressed);
        }
    }
}

fn encoded(encoding: &str, bytes: &[u8]) -> String {
    format!("  encoding: \"{encoding}\"\n  content: \"{}\"\n", BASE64_STANDARD.encode(bytes))
}

/// A block has no escapes, and must end in exactly one line break to survive trimming and editors.
fn fits_a_block(text: &str) -> bool {
    text.strip_suffix('\n').is_some_and(|rest| rest.ends_with(|last: char| !last.is_ascii_whitespace()))
        && text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
}

fn block(text: &str, out: &mut String) {
    out.push_str(if text.starts_with([' ', '\t', '\n']) { "  content: |2\n" } else { "  content: |\n" });
    for line in text.split_inclusive('\n') {
        out.push_str(if line == "\n" { "" } else { "    " });
        out.push_str(line);
    }
}
