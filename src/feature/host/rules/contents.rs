//! Rules over what files hold, and their modes.

use crate::blueprint::{Compiled, File};
use crate::bundle::AbsPath;
use crate::diagnostic::Report;
use crate::manifest::Role;
use crate::secrets::inline::{DECLARE_IT, holds_private_key, proxy_holds_password};

crate::diagnostic::codes! {
    SECRET_INLINE = Error "secret-inline",
        "A private key or a password is written out, so it would reach version control, golden trees and reviews.";
    SECRET_READABLE = Warning "secret-readable", "A file that holds a secret has a mode that lets every user read it.";
    MODE_DECIMAL = Warning "mode-decimal",
        "Modes are octal, and this one is a usual mode only when read as decimal, as Ignition's JSON writes them.";
    SCRIPT_CRLF = Error "script-crlf",
        "A script's first line ends in a carriage return, so the kernel looks for an interpreter that does not exist.";
    SCRIPT_NO_INTERPRETER = Warning "script-no-interpreter",
        "A text file is executable but does not start with `#!`, so systemd and the executor cannot run it.";
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let settings = &compiled.node.settings;
    let blueprint = &compiled.blueprint;
    inline_secrets(compiled, report);
    for (path, written) in &settings.files {
        let Some(file) = blueprint.files.get(&path.value) else { continue };
        if let Some(mode) = written.mode.filter(|mode| mode.mode.bits() & 0o004 != 0)
            && blueprint.holds_secret(&file.content)
        {
            let message = format!("{path} holds a secret, and mode {mode} lets every user read it");
            report.add(SECRET_READABLE, mode.span, message, "leave `mode` out for 0600, or set `group` and use 0640");
        }
        script(path, file, report);
    }
    let modes = settings.files.values().map(|file| file.mode);
    let modes = modes.chain(settings.directories.values().map(|directory| directory.mode));
    for written in modes.chain(settings.downloads.values().map(|download| download.mode)).flatten() {
        if let Some(meant) = written.if_decimal {
            let message = format!("this mode is read as octal {}, but looks like {meant} in decimal", written.mode);
            let help = format!("did you mean `{meant}`? If not, write `{}`", written.mode);
            report.add(MODE_DECIMAL, written.span, message, help);
        }
    }
}

fn script(path: &AbsPath, file: &File, report: &mut Report) {
    let Some(start) = file.content.start().filter(|start| !start.is_empty()) else { return };
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_in_bin = path.is_in_program_folder();
    if first_line.ends_with(b"\r") && (first_line.starts_with(b"#!") || path.ends_with(".sh")) {
        let help = "save it with LF line ends; `*.sh text eol=lf` in .gitattributes keeps them";
        report.add(SCRIPT_CRLF, file.origin, format!("the script {path} has CRLF line ends"), help);
    } else if file.mode().bits() & 0o111 != 0
        && (is_in_bin || path.ends_with(".sh"))
        && file.content.lacks_interpreter()
    {
        let help = "make `#!/bin/sh` its very first bytes, with no byte order mark or blank line before";
        report.add(SCRIPT_NO_INTERPRETER, file.origin, format!("{path} is executable but names no interpreter"), help);
    }
}

fn inline_secrets(compiled: &Compiled<'_>, report: &mut Report) {
    let mut places = Vec::new();
    compiled.node.tree.any(&mut |tree| {
        places.extend(tree.as_str().filter(|text| holds_private_key(text)).map(|_| tree.span));
        false
    });
    // What is left came by `source` or, on a control plane, from `kubernetes.manifests`.
    if places.is_empty() {
        let node = &compiled.node;
        let is_copied = |path: &AbsPath| node.settings.files.get(path).is_some_and(|file| file.source.is_some());
        let has_manifests = node.member.role == Role::ControlPlane && !node.manifests.is_empty();
        let files = compiled.blueprint.files.iter().filter(|(path, _)| has_manifests || is_copied(path));
        let keys = files.filter(|(_, file)| std::str::from_utf8(&file.content.shown()).is_ok_and(holds_private_key));
        places.extend(keys.map(|(_, file)| file.origin));
    }
    for place in places {
        report.add(SECRET_INLINE, place, "a private key is written out here", DECLARE_IT).confidential();
    }
    let proxies = compiled.node.settings.proxy.iter().flat_map(|proxy| proxy.http.iter().chain(&proxy.https));
    for url in proxies.filter(|url| url.as_literal().is_some_and(proxy_holds_password)) {
        report.add(SECRET_INLINE, url.span, "the proxy's password is written out here", DECLARE_IT).confidential();
    }
}
