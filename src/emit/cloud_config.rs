//! A bundle as `#cloud-config`. cloud-init reads YAML 1.1, so every string is quoted or a block.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Target;
use super::archive::tar;
use super::payload::Payload;
use crate::bundle::{AbsPath, BundleFile, Encoding, Mode, RECEIVED_PATH};
use crate::syntax::data::yaml;
use crate::syntax::gzip::{Effort, gzip};
use crate::syntax::shell;

const HEADING: &str = "#cloud-config\n";
/// Where the form `Files::Archived` puts its archive.
pub const ARCHIVE_PATH: &str = "/run/swc-bundle.tar.gz";

/// A power cut can leave this record empty. cloud-init then fails before it sets up the network, and does that again
/// only at the start of a boot of a new instance. The sleep keeps it from marking further modules as done.
const RESTART_WITHOUT_NETWORK: &str = "(cd /var/lib/cloud || exit; f=instance/network-config.json; \
    test ! -f $f || test -s $f || { rm $f data/instance-id && sync && systemctl reboot -f && sleep 60; })";

#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    Readable,
    /// Each on its own, where that is shorter.
    Compressed,
    /// In one tar.gz.
    Archived,
}

/// `with_guards` has it keep the image's files that the bundle replaces, and mend a network that a power cut took.
pub fn cloud_config(target: &Target, payload: &Payload, files: Files, with_guards: bool) -> Vec<u8> {
    let mut raw = target.cloud_config.clone();
    let mut out = String::with_capacity(payload.size() * 5 / 4 + 4096);
    out.push_str(HEADING);
    for &(key, value) in &target.switches {
        raw.remove(key);
        writeln!(out, "{key}: {value}").ok();
    }
    let mut append_raw = |key: &str, out: &mut String| {
        if let Some(list) = raw.remove(key).filter(|list| list.as_array().is_some_and(|items| !items.is_empty())) {
            write!(out, "{}", yaml([&list])).ok();
        }
    };

    out.push_str("bootcmd:\n");
    if with_guards {
        command(&format!("test -e {RECEIVED_PATH} || {RESTART_WITHOUT_NETWORK}"), &mut out);
    }
    // cloud-init marks a module as done before it runs it, and does not sync. After a power cut, this repeats them.
    let marks = "/var/lib/cloud/instance/sem/config_";
    command(
        &format!("test -e {RECEIVED_PATH} || rm -f {marks}write_files {marks}runcmd {marks}scripts_user"),
        &mut out,
    );
    if let Some(script) = target.keep_replaced(payload).filter(|_| with_guards) {
        command(&format!("test -e {RECEIVED_PATH} || {script}"), &mut out);
    }
    if files != Files::Archived {
        unlink_links(target, payload, &mut out);
    }
    append_raw("bootcmd", &mut out);

    out.push_str("write_files:\n");
    if files == Files::Archived {
        let archive = BundleFile { bytes: gzip(&tar(payload), Effort::Thorough).into(), mode: Mode::SECRET };
        write_file(&AbsPath::known(ARCHIVE_PATH), &archive, false, &mut out);
    } else {
        for (path, file) in &payload.0 {
            write_file(path, file, files == Files::Compressed, &mut out);
        }
    }
    append_raw("write_files", &mut out);

    out.push_str("runcmd:\n");
    if files == Files::Archived {
        command(&format!("(umask 022 && tar -xzpmf {ARCHIVE_PATH} -C / && rm {ARCHIVE_PATH})"), &mut out);
    }
    command("systemctl daemon-reload", &mut out);
    command(&format!("systemctl start --no-block {}", target.bootstrap.unit), &mut out);
    append_raw("runcmd", &mut out);

    if !raw.is_empty() {
        write!(out, "{}", yaml([&Value::Object(raw)])).ok();
    }
    hide_mime_header(&mut out);
    out.into_bytes()
}

/// `write_files` writes through a link, such as `/etc/resolv.conf`, where the other carriers replace it.
fn unlink_links(target: &Target, payload: &Payload, out: &mut String) {
    let paths = target.may_be_links.iter().filter(|path| payload.0.contains_key(path.as_str()));
    let words: String = paths.map(|path| format!(" {}", shell::quote(path))).collect();
    if !words.is_empty() {
        command(&format!(r#"test -e {RECEIVED_PATH} || for f in{words}; do test ! -L "$f" || rm "$f"; done"#), out);
    }
}

/// cloud-init reads user-data as an e-mail if these words are anywhere near its start, so a comment pushes them back.
fn hide_mime_header(out: &mut String) {
    const SEARCHED_BYTES: usize = 4096;
    if out[..out.floor_char_boundary(SEARCHED_BYTES)].to_ascii_lowercase().contains("mime-version:") {
        out.insert_str(HEADING.len(), &format!("{}\n", "#".repeat(63)).repeat(SEARCHED_BYTES / 64));
    }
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
