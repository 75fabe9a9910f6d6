//! The examples that `swc-gen explain CODE` prints. They are the cases of `faults` and `codes`, so each is seen to fail.

use std::collections::BTreeMap;

use swc_lab::{HEAD, assert_none, project, workspace, write_file};

use crate::codes::{CASES, Case, listed};
use crate::faults::{Fault, faults};

const MOST_LINES: usize = 30;
const WIDEST: usize = 160;

/// As a block of code. What a terminal would not show is spelt out.
fn block<'a>(mark: &str, lines: impl IntoIterator<Item = &'a str>) -> String {
    let lines: Vec<&str> = lines.into_iter().collect();
    let shown = lines.iter().take(MOST_LINES).map(|line| {
        let cut = line.floor_char_boundary(WIDEST);
        let text = line[..cut].replace('\0', "<NUL>").replace('\r', "<CR>").replace('\t', "<TAB>");
        format!("  {mark} {text}{}", if cut < line.len() { "..." } else { "" }).trim_end().to_owned() + "\n"
    });
    shown.chain((lines.len() > MOST_LINES).then(|| "    ...\n".to_owned())).collect()
}

fn of_fault(fault: &Fault, line: usize) -> String {
    let mended = fault.mended();
    let (before, after): (Vec<&str>, Vec<&str>) = (fault.body()[1..].lines().collect(), mended[1..].lines().collect());
    let changes = similar::capture_diff_slices(similar::Algorithm::Patience, &before, &after);
    let fix = changes.iter().filter(|change| change.tag() != similar::DiffTag::Equal).map(|change| {
        block("-", before[change.old_range()].to_vec()) + &block("+", after[change.new_range()].to_vec())
    });
    let fix: String = fix.collect();
    format!("This manifest raises it at line {}:\n\n{}\nThe fix:\n\n{fix}", line - 1, block(" ", before))
}

fn of_case(case: &Case) -> String {
    let manifest = block(" ", HEAD.lines().chain(case.manifest.lines()));
    let files = case.files.iter().map(|(path, content)| match std::str::from_utf8(content) {
        Ok(text) if !text.contains('\0') => format!("\nand this {path}:\n\n{}", block(" ", text.lines())),
        _ => format!("\nand a {path} that is no UTF-8 text,\n"),
    });
    let stderr = case.run().stderr;
    let help = stderr.lines().find_map(|line| line.trim().strip_prefix("= help: ")).unwrap();
    format!(
        "With this cluster.yaml:\n\n{manifest}{}\n`swc-gen {}` raises it. The fix: {help}\n",
        files.collect::<String>(),
        case.command
    )
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "one case is written for this machine's architecture")]
fn the_examples_are_fresh() {
    let mut faults = faults();
    faults.retain(|fault| !fault.fixes.is_empty());
    // The file that is named after a code is its best example, and otherwise the shortest is.
    faults.sort_by_key(|fault| (fault.name != format!("{}.yaml", fault.expected().unwrap().code), fault.text.len()));
    let mut examples = BTreeMap::new();
    for fault in &faults {
        let expected = fault.expected().unwrap();
        examples.entry(expected.code).or_insert_with(|| of_fault(fault, expected.lines[0]));
    }
    for case in CASES {
        examples.entry(case.code()).or_insert_with(|| of_case(case));
    }
    let sections = examples.iter().map(|(code, example)| format!("\n=== {code}\n{example}"));
    let fresh = format!("Generated from tests/check by `cargo xtask generate`.\n{}", sections.collect::<String>());
    let path = workspace().join("templates/mistakes.txt");
    if std::env::var_os("SWC_BLESS").is_some() {
        write_file(&path, &fresh, 0o644);
    }
    assert!(std::fs::read_to_string(&path).unwrap() == fresh, "{path:?} is stale: run `cargo xtask generate`");
}

#[test]
fn each_fix_leaves_a_clean_manifest() {
    let is_left = |fault: &Fault| {
        let found = project!(fault.mended()).diagnostics();
        (!found.is_empty()).then(|| format!("{}: {found:?}", fault.name))
    };
    assert_none(faults().iter().filter(|fault| !fault.fixes.is_empty()).filter_map(is_left));
}

#[test]
fn explain_shows_a_manifest_and_a_fix_for_every_code() {
    let project = project!();
    let explain = |code: &str| project.swc_gen(&["explain", code]).ok();
    let lacking = listed().into_iter().filter(|code| !explain(code).contains("The fix:"));
    assert_none(lacking.map(|code| format!("end a manifest that raises {code} with `# fix: [\"OLD\", \"NEW\"]`")));
    let overlap = explain("range-overlap");
    assert!(overlap.ends_with("  -   pods: [10.42.0.0/15]\n  +   pods: [10.42.0.0/16]\n"), "{overlap}");
}
