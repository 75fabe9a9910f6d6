//! The manifests in `faults/`. Each mistake is also made again in the other places where it can be written.
//!
//! A first line is `# SEVERITY[CODE] at line N or M: why`, or `# ok: why`. A reason that ends in `suggest WORDS` asks
//! for those words in the help. These labels are model-labelled. Last lines `# fix: ["OLD", "NEW"]` mend the manifest.

use swc_lab::{Diagnostic, Project, assert_none, codes, project};

use crate::{example, examples, host, names_in};

pub struct Fault {
    pub name: String,
    pub text: String,
    /// Each replaces the first such text below the first line.
    pub fixes: Vec<(String, String)>,
}

pub fn faults() -> Vec<Fault> {
    let read = |name: String| {
        let text = std::fs::read_to_string(swc_lab::workspace().join("tests/check/faults").join(&name)).unwrap();
        let mut parts = text.split("# fix: ");
        let text = parts.next().unwrap().to_owned();
        Fault { name, text, fixes: parts.map(|fix| serde_json::from_str(fix).unwrap()).collect() }
    };
    names_in("tests/check/faults").into_iter().map(read).collect()
}

pub struct Expected<'a> {
    severity: &'a str,
    pub code: &'a str,
    pub lines: Vec<usize>,
    suggestion: &'a str,
}

impl<'a> Expected<'a> {
    fn parse(first_line: &'a str) -> Option<Self> {
        let (severity, rest) = first_line.strip_prefix("# ")?.split_once('[')?;
        let (code, rest) = rest.split_once("] at line ")?;
        let (lines, reason) = rest.split_once(": ")?;
        let lines = lines.split(" or ").map(|line| line.parse().ok()).collect::<Option<_>>()?;
        let suggestion = reason.split_once("suggest ").map_or("", |(_, words)| words.trim_matches('"'));
        Some(Self { severity, code, lines, suggestion })
    }

    /// One mistake gives one code, though perhaps in several places.
    fn fits(&self, found: &[Diagnostic]) -> bool {
        found.iter().all(|each| each.code == self.code && each.severity == self.severity)
            && found.iter().any(|each| self.lines.contains(&each.line) && each.help.contains(self.suggestion))
    }
}

impl Fault {
    fn first_line(&self) -> &str {
        self.text.lines().next().unwrap()
    }

    /// What follows the first line, starting with its line end.
    pub fn body(&self) -> &str {
        &self.text[self.first_line().len()..]
    }

    /// The body with its fixes made.
    pub fn mended(&self) -> String {
        self.fixes.iter().fold(self.body().to_owned(), |text, (old, new)| {
            assert!(text.contains(old), "{} does not hold {old:?}", self.name);
            text.replacen(old, new, 1)
        })
    }

    /// What the first line asks for, or `None` for `ok`.
    pub fn expected(&self) -> Option<Expected<'_>> {
        if self.first_line().starts_with("# ok: ") {
            return None;
        }
        let expected = Expected::parse(self.first_line());
        assert!(expected.is_some(), "{} must start with `# SEVERITY[CODE] at line N: why`", self.name);
        expected
    }

    /// Why `found` is not what the first line says.
    fn mismatch(&self, found: &[Diagnostic]) -> Option<String> {
        let fits = match self.expected() {
            None => found.is_empty(),
            Some(expected) => expected.fits(found),
        };
        (!fits).then(|| format!("{}: {}\n  found {found:?}", self.name, self.first_line()))
    }

    /// The head of the manifest and the settings of its one plain host, without their indentation.
    fn settings(&self) -> Option<(&str, String)> {
        let (head, body) = self.text.split_once("nodes:\n  host-1:\n")?;
        let lines: Option<Vec<&str>> = body.lines().map(|line| line.strip_prefix("    ")).collect();
        let settings = lines?.join("\n") + "\n";
        // Only a node can name its pools, and no two nodes can share an address.
        let is_shareable = !settings.contains("pools:") && !settings.contains("addresses:");
        is_shareable.then_some((head, settings))
    }
}

#[test]
fn each_fault_gives_what_its_first_line_says() {
    assert_none(faults().iter().filter_map(|fault| fault.mismatch(&project!(&fault.text).diagnostics())));
}

#[test]
fn messages_name_what_the_first_lines_ask_for() {
    let says = |name: &str| {
        let fault = faults().into_iter().find(|fault| fault.name == format!("{name}.yaml")).unwrap();
        project!(fault.text).check(&[])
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
        example(&name).check(&["--deny-warnings"]).exits(0);
    }
}

/// Each diagnostic's code and the text of its line.
fn quoted(project: &Project) -> Vec<(String, String)> {
    let quote =
        |each: Diagnostic| (each.code, project.read(&each.file).lines().nth(each.line - 1).unwrap().trim().to_owned());
    let mut quoted: Vec<_> = project.diagnostics().into_iter().map(quote).collect();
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
        let expected = quoted(&project!(&fault.text));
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
            let found = quoted(project!(manifest).write("parts/other.yaml", other));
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
        let project = project!("apiVersion: swc/v1\ninclude: [parts/all.yaml]\n");
        let found = project.write("parts/all.yaml", &fault.text).diagnostics();
        let elsewhere =
            found.iter().find(|each| each.file != "parts/all.yaml").map(|each| format!("{}: {each:?}", fault.name));
        fault.mismatch(&found).or(elsewhere)
    };
    assert_none(faults().iter().filter_map(differs));
}

#[test]
fn five_unrelated_mistakes_show_in_one_run() {
    let project = project!(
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
    let lines: Vec<usize> = project.diagnostics().iter().map(|each| each.line).collect();
    assert!(matches!(lines[..], [5 | 6, 8, 14, 15, 20]), "{lines:?}");
}

#[test]
fn a_script_with_windows_line_ends_is_caught() {
    let project = host("files: {/usr/local/bin/app: {source: app.sh, mode: '0755'}}");
    let found = project.write("app.sh", "#!/bin/sh\r\ntrue\r\n").diagnostics();
    assert!(found.len() == 1 && format!("{found:?}").contains("CRLF"), "{found:?}");
    let project = host("files: {/etc/systemd/system/a.service: {source: a.service}}");
    let found = project.write("a.service", "[Service]\r\nExecStart=/usr/bin/true\r\n").diagnostics();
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
        codes(&project.diagnostics()),
        ["key-unknown", "choice-unclear", "value-invalid", "value-invalid", "pin-missing"]
    );
}
