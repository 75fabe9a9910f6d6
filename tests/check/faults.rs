//! The manifests in `faults/`. Each first line gives the severity and the lines to expect, or `ok`; these labels are
//! model-labelled. Each mistake is then made again in the other places where it can be written.

use swc_lab::Project;

use crate::{Diagnostic, assert_none, check, codes, diagnostics, example, examples, host, names_in, saved_as};

pub struct Fault {
    pub name: String,
    pub text: String,
}

pub fn faults() -> Vec<Fault> {
    let read = |name: String| {
        let text = std::fs::read_to_string(swc_lab::workspace().join("tests/check/faults").join(&name)).unwrap();
        Fault { name, text }
    };
    names_in("tests/check/faults").into_iter().map(read).collect()
}

impl Fault {
    /// Why `found` is not what the first line says.
    fn mismatch(&self, found: &[Diagnostic]) -> Option<String> {
        let first = self.text.lines().next().unwrap();
        let (label, reason) = first.trim_start_matches("# ").split_once(": ").unwrap();
        let fits = match label.split_once(" at line ") {
            None => found.is_empty(),
            Some((severity, lines)) => {
                let suggestion = reason.split_once("suggest ").map_or("", |(_, words)| words.trim_matches('"'));
                let is_it = |each: &Diagnostic| {
                    each.severity == severity
                        && lines.split(" or ").any(|line| line == each.line.to_string())
                        && each.help.contains(suggestion)
                };
                found.iter().any(is_it) && found.iter().all(|each| severity == "error" || each.severity != "error")
            }
        };
        (!fits).then(|| format!("{}: {first}\n  found {found:?}", self.name))
    }

    /// The head of the manifest and the settings of its one plain host, without their indentation.
    fn settings(&self) -> Option<(&str, String)> {
        let (head, body) = self.text.split_once("nodes:\n  host-1:\n")?;
        let lines: Option<Vec<&str>> = body.lines().map(|line| line.strip_prefix("    ")).collect();
        // Only a node can name its pools.
        Some((head, lines?.join("\n") + "\n")).filter(|(_, settings)| !settings.contains("pools:"))
    }
}

#[test]
fn each_fault_gives_what_its_first_line_says() {
    assert_none(faults().iter().filter_map(|fault| fault.mismatch(&diagnostics(&saved_as(&fault.text)))));
}

#[test]
fn one_mistake_gives_one_diagnostic() {
    let several = |fault: &Fault| {
        let found = diagnostics(&saved_as(&fault.text));
        found.iter().any(|each| each.code != found[0].code).then(|| format!("{}: {found:?}", fault.name))
    };
    assert_none(faults().iter().filter_map(several));
}

#[test]
fn messages_name_what_the_first_lines_ask_for() {
    let says = |name: &str| {
        let fault = faults().into_iter().find(|fault| fault.name == format!("{name}.yaml")).unwrap();
        check(&saved_as(fault.text), &[])
    };
    says("unit-cycle").says("b.service waits for a.service, which waits for b.service");
    says("unit-percent").says("%%F");
    says("unit-section").says("[Unit]");
    says("tab-indent").says("tabs");
    says("too-large-for-aws").says("/etc/blob").says("delivery.baseUrl");
    says("pin-missing").says("swc-gen lock");
    assert!(!says("secret-inline").exits(1).output().contains("bm90IGEga2V5"));
}

#[test]
fn every_example_passes_with_warnings_denied() {
    for name in examples() {
        check(&example(&name), &["--deny-warnings"]).exits(0);
    }
}

/// Each diagnostic's code and the text of its line.
fn quoted(project: &Project) -> Vec<(String, String)> {
    let quote =
        |each: Diagnostic| (each.code, project.read(&each.file).lines().nth(each.line - 1).unwrap().trim().to_owned());
    let mut quoted: Vec<_> = diagnostics(project).into_iter().map(quote).collect();
    quoted.sort();
    quoted
}

#[test]
fn a_mistake_in_a_shared_layer_is_reported_once_at_its_line() {
    let indent =
        |spaces: usize, text: &str| text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect::<String>();
    let nodes = |each: &str| format!("nodes:\n  a: {each}\n  b: {each}\n  c: {each}\n");
    let mut failures = Vec::new();
    let mut tried = 0;
    for fault in faults() {
        let Some((head, settings)) = fault.settings() else { continue };
        let expected = quoted(&saved_as(&fault.text));
        let (two, four) = (indent(2, &settings), indent(4, &settings));
        let forms = [
            ("defaults", format!("{head}defaults:\n{two}{}", nodes("{}")), String::new()),
            ("pool", format!("{head}pools:\n  web:\n{four}{}", nodes("{pools: [web]}")), String::new()),
            (
                "anchor",
                format!("{head}nodes:\n  a: &shared\n{four}  b: *shared\n  c: {{<<: *shared}}\n"),
                String::new(),
            ),
            ("include", format!("{head}include: parts/other.yaml\n{}", nodes("{}")), format!("defaults:\n{two}")),
            (
                "module",
                format!("{head}defaults: {{modules: {{m: {{source: parts/other.yaml}}}}}}\n{}", nodes("{}")),
                format!("apiVersion: swc/v1\nkind: Module\nsettings:\n{two}"),
            ),
        ];
        for (form, manifest, other) in forms {
            let found = quoted(saved_as(manifest).write("parts/other.yaml", other));
            tried += 1;
            if found != expected {
                failures.push(format!("{} in {form}:\n  expected {expected:?}\n  found {found:?}", fault.name));
            }
        }
    }
    assert_none(failures);
    assert!(tried > 150);
}

#[test]
fn a_whole_manifest_may_lie_in_an_include() {
    let differs = |fault: &Fault| {
        let project = saved_as("apiVersion: swc/v1\ninclude: [parts/all.yaml]\n");
        let found = diagnostics(project.write("parts/all.yaml", &fault.text));
        let elsewhere =
            found.iter().find(|each| each.file != "parts/all.yaml").map(|each| format!("{}: {each:?}", fault.name));
        fault.mismatch(&found).or(elsewhere)
    };
    assert_none(faults().iter().filter_map(differs));
}

#[test]
fn five_unrelated_mistakes_show_in_one_run() {
    let project = saved_as(
        "apiVersion: swc/v1
name: demo
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
network:
  pods: [10.42.0.0/15]
  services: [10.43.0.0/16]
defaults:
  fiels: {}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
    files:
      /etc/a: {content: '${{ vars.missing }}'}
      etc/b: {content: b}
    units:
      a.service:
        content: |
          [Service]
          ExecStart=/usr/bin/date +%F
",
    );
    let lines: Vec<usize> = diagnostics(&project).iter().map(|each| each.line).collect();
    assert!(matches!(lines[..], [5 | 6, 8, 14, 15, 20]), "{lines:?}");
}

#[test]
fn a_script_with_windows_line_ends_is_caught() {
    let project = host("files: {/usr/local/bin/app: {source: app.sh, mode: '0755'}}");
    let found = diagnostics(project.write("app.sh", "#!/bin/sh\r\ntrue\r\n"));
    assert!(found.len() == 1 && format!("{found:?}").contains("CRLF"), "{found:?}");
    let project = host("files: {/etc/systemd/system/a.service: {source: a.service}}");
    let found = diagnostics(project.write("a.service", "[Service]\r\nExecStart=/usr/bin/true\r\n"));
    assert_eq!(codes(&found), ["unit-crlf"]);
}

#[test]
fn a_refused_value_is_not_missing_too_and_hides_no_other_mistake() {
    let project = host(
        "files:
  /etc/a: {contnet: a}
  /etc/b: {mode: '0644'}
  etc/c: {content: c}
downloads:
  /opt/a: {url: {x86_64: 'https://example.org/a'}, sha256: abc}
  /opt/b: {url: 'https://example.org/b'}",
    );
    assert_eq!(
        codes(&diagnostics(&project)),
        ["key-unknown", "choice-unclear", "value-invalid", "value-invalid", "pin-missing"]
    );
}
