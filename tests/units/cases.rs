//! Whole units and sets of units, from `cases.txt`.

use std::collections::BTreeMap;
use std::ops::Range;

use swc_lab::{Diagnostic, Lab, assert_none, write_file};

use crate::manifest::{Manifest, blocks, mismatch};

struct Case {
    heading: &'static str,
    lines: Range<usize>,
    /// By path below the unit folder: the text, and its first line in the manifest.
    files: BTreeMap<String, (String, usize)>,
}

fn cases() -> (Vec<Case>, Vec<Diagnostic>) {
    let mut manifest = Manifest::new();
    let mut cases = Vec::new();
    for (heading, body) in blocks(include_str!("cases.txt"), "=== ") {
        let start = manifest.next_line();
        manifest.node();
        manifest.add(4, "units:");
        let (mut files, mut last) = (BTreeMap::new(), "");
        for (path, text) in blocks(&body, "--- ") {
            let text = text.replace(" ¦ ", "\n").replace("RUN", "[Service]\nExecStart=/usr/bin/true");
            let text = text.replace("BOOT", "[Install]\nWantedBy=multi-user.target");
            let lines = match path.split_once(".d/") {
                Some((unit, file)) => {
                    if unit != last {
                        manifest.add(6, &format!("{unit}:"));
                    }
                    manifest.add(8, &format!("dropIns:\n  {file}: |"));
                    manifest.add(12, &text)
                }
                None => manifest.unit(path, &text),
            };
            last = path;
            files.insert(path.to_owned(), (text, lines.start));
        }
        cases.push(Case { heading, lines: start..manifest.next_line(), files });
    }
    // The cases leave out the `[Install]` sections that are not their subject.
    (cases, manifest.check().into_iter().filter(|found| found.code != "unit-never-started").collect())
}

impl Case {
    fn own<'a>(&self, found: &'a [Diagnostic]) -> Vec<&'a Diagnostic> {
        found.iter().filter(|each| self.lines.contains(&each.line)).collect()
    }

    /// Whether `found` has what one line of `systemd-analyze verify` says: on the same line, where it names one.
    fn covers(&self, printed: &str, found: &[&Diagnostic]) -> bool {
        let mut parts = printed.trim_start_matches("/etc/systemd/system/").split(':');
        let place =
            parts.next().and_then(|path| self.files.get(path)).zip(parts.next().and_then(|n| n.parse::<usize>().ok()));
        let refuses =
            ["Refusing", "bad unit file", "fatal error", "ordering cycle"].iter().any(|word| printed.contains(word));
        match place {
            // systemd names the last line of a continued one.
            Some(((text, first), _)) if text.contains("\\\n") => found.iter().any(|each| each.line >= *first),
            Some(((_, first), line)) => found.iter().any(|each| each.line == first + line - 1),
            None if printed.contains("cycle") => found.iter().any(|each| each.code == "unit-cycle"),
            None => found.iter().any(|each| each.is_error() || !refuses),
        }
    }
}

#[test]
fn each_case_gives_its_codes_and_no_others() {
    let (cases, found) = cases();
    assert_none(cases.iter().filter_map(|case| mismatch(case.heading, &case.own(&found))));
}

#[test]
fn whatever_systemd_analyze_prints_is_reported() {
    let Some(lab) = Lab::new() else { return };
    let node = lab.node("verify");
    let (cases, found) = cases();
    for (number, case) in cases.iter().enumerate() {
        for (path, (text, _)) in &case.files {
            write_file(node.path(&format!("/cases/{number:03}/{path}")), text, 0o644);
        }
    }
    // cloud-init's generator makes the first link at boot.
    let script = r#"cd /etc/systemd && ln -s /usr/lib/systemd/system/cloud-init.target system/multi-user.target.wants/
        rm system/ssh.service system/ssh.socket; mv system stock
        for case in /cases/*; do
            echo "=== $case"; rm -rf system; cp -a stock system; cp -a $case/. system
            units=$(ls $case | sed 's/\.d$//' | sort -u)
            for unit in $(cd $case; grep -ls '^\[Install' -- *); do systemctl --root=/ enable -- "$unit" >/dev/null 2>&1; done
            systemd-analyze verify --man=no -- multi-user.target $units 2>&1
        done; true"#;
    let output = node.offline(script).ok();
    let printed = blocks(&output, "=== ");
    assert_eq!(printed.len(), cases.len());
    let mut failures = Vec::new();
    for (case, (_, printed)) in cases.iter().zip(&printed) {
        let own = case.own(&found);
        failures.extend(
            printed
                .lines()
                .filter(|line| !case.covers(line, &own))
                .map(|line| format!("{}\n   missed {line}", case.heading)),
        );
    }
    assert_none(failures);
    let complaints = printed.iter().filter(|(_, printed)| !printed.is_empty()).count();
    println!("systemd-analyze complains about {complaints} of {} cases", cases.len());
    assert!(complaints > cases.len() / 2, "the comparison proves little");
}
