//! The real Helm, packed as its project releases it, and charts for it.

use std::process::Command;

use swc_tools::need;
use swc_tools::process::Run;

use crate::files::{read_bytes, sha256, write_file};
use crate::{Response, Server};

/// Where a node's `helm` notes each of its command lines.
pub const CALLS: &str = "/var/log/helm-calls";

fn tarball(folder: &str, files: &[(&str, &[u8])]) -> Vec<u8> {
    let scratch = tempfile::tempdir().expect("make a scratch folder");
    for (name, content) in files {
        write_file(scratch.path().join(folder).join(name), content, 0o755);
    }
    Command::new("tar").args(["-I", "gzip -1", "-cf", "all.tgz", folder]).current_dir(&scratch).run().ok();
    read_bytes(&scratch.path().join("all.tgz"))
}

/// Gives the keys that pin it, as they stand between braces.
fn serve(server: &Server, path: &str, archive: Vec<u8>) -> String {
    let pin = format!("url: '{}', sha256: {}", server.url(path), sha256(&archive));
    server.route(path, move |_| Response::new(200, &archive));
    pin
}

/// Gives the value of `kubernetes.helm`.
pub fn serve_program(server: &Server, version: &str) -> Option<String> {
    let program = read_bytes(&need::conda("helm", &format!("kubernetes-helm={version}"))?);
    let recorder = format!("#!/bin/sh\necho \"$@\" >>{CALLS}\nexec \"$0.real\" \"$@\"\n");
    let archive = tarball("linux", &[("helm", recorder.as_bytes()), ("helm.real", &program)]);
    Some(format!("{{version: {version}, {}}}", serve(server, &format!("/helm-{version}.tar.gz"), archive)))
}

/// Serves a chart with these objects, whose notes show all its values. Gives the keys `url` and `sha256`.
pub fn serve_chart(server: &Server, name: &str, objects: &str) -> String {
    let description = format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}");
    let files = [
        ("Chart.yaml", description.as_bytes()),
        ("templates/objects.yaml", objects.as_bytes()),
        ("templates/NOTES.txt", b"{{ toYaml .Values }}"),
    ];
    serve(server, &format!("/{name}.tgz"), tarball(name, &files))
}
