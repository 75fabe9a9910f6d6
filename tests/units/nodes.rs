//! Units beside the rest of a node's settings, from `nodes.txt`.

use swc_lab::{assert_none, codes};

use crate::manifest::{Manifest, blocks, mismatch};

#[test]
fn each_node_gives_its_codes_and_no_others() {
    let mut manifest = Manifest::new();
    let mut cases = Vec::new();
    for (heading, settings) in blocks(include_str!("nodes.txt"), "=== ") {
        manifest.node();
        cases.push((heading, manifest.add(4, &settings.replace("HASH", &"a".repeat(64)))));
    }
    let found = manifest.check();
    let own =
        |lines: &std::ops::Range<usize>| found.iter().filter(|each| lines.contains(&each.line)).collect::<Vec<_>>();
    assert_none(cases.iter().filter_map(|(heading, lines)| mismatch(heading, &own(lines))));
}

#[test]
fn a_column_counts_characters_inside_a_continued_line() {
    let mut manifest = Manifest::new();
    manifest.node();
    manifest.add(4, "units:");
    let lines = manifest.unit("a.service", "[Service]\nExecStart=/usr/bin/echo \\\n# why\n  größe %F");
    let found = manifest.check();
    assert_eq!(found.iter().map(|each| (each.line, each.column)).collect::<Vec<_>>(), [(lines.end - 1, 19)]);
}

#[test]
fn a_cycle_of_thousands_of_units_is_found() {
    let mut manifest = Manifest::new();
    manifest.node();
    manifest.add(4, "units:");
    for number in 0..3000 {
        let next = (number + 1) % 3000;
        let text = format!("[Unit]\nWants=u{next}.service\nAfter=u{next}.service\n[Service]\nExecStart=/usr/bin/true");
        manifest.unit(&format!("u{number}.service"), &text);
    }
    assert_eq!(codes(&manifest.check()), ["unit-cycle"]);
}
