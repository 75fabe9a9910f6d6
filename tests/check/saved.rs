//! Manifests as editors, shells and other programs save them.

use swc_lab::{HEAD, project};

use crate::faults::faults;
use crate::{example, examples};

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

/// The forms that keep each line where it is.
fn encodings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("a byte order mark", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("UTF-16 from PowerShell", utf16(&windows, u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(&windows, u16::to_be_bytes)),
        ("UTF-16 without a mark", utf16(text, u16::to_le_bytes)),
    ]
}

fn rewritten(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let in_capitals = |word: &str| match word.len() > 63 && word.trim_end().bytes().all(|b| b.is_ascii_hexdigit()) {
        true => word.to_uppercase(),
        false => word.to_owned(),
    };
    let other_version = if text.contains("version: v") {
        text.replace("version: v", "version: ")
    } else {
        text.replace("version: 1", "version: v1")
    };
    let single = |line: &str| match line.split_once(": [") {
        Some((key, list)) if list.ends_with("]\n") && !list.contains([',', '{']) && list.len() > 2 => {
            format!("{key}: {}\n", &list[..list.len() - 2])
        }
        _ => line.to_owned(),
    };
    let mut forms = vec![
        ("document markers", format!("%YAML 1.2\n---\n{text}...\n")),
        ("a final document marker", format!("---\n{text}---\n")),
        ("no final line end", text.trim_end().to_owned() + "\n# end"),
        ("hashes in capitals", text.split_inclusive([' ', '\n']).map(in_capitals).collect()),
        ("the other way to write a version", other_version),
        ("one value for a list", text.split_inclusive('\n').map(single).collect()),
    ];
    // These keep the order of keys, which flags and commands follow.
    let ordered: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
    let pretty = serde_json::to_string_pretty(&ordered).unwrap();
    let with_tabs = |line: &str| "\t".repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start() + "\n";
    forms.push(("JSON with tabs", pretty.lines().map(with_tabs).collect()));
    forms.push(("JSON on one line", serde_json::to_string(&ordered).unwrap()));
    forms.into_iter().map(|(name, text)| (name, text.into())).collect()
}

#[test]
fn each_form_of_an_example_gives_the_same_files() {
    for name in examples() {
        let project = example(&name);
        project.golden(&[]).ok();
        let text = project.read("cluster.yaml");
        for (form, bytes) in encodings(&text).into_iter().chain(rewritten(&text)) {
            let ran = project.write("cluster.yaml", bytes).golden(&["--check"]);
            assert!(ran.success(), "{name} with {form}:\n{ran}");
        }
    }
}

#[test]
fn lines_and_columns_do_not_depend_on_the_encoding() {
    for fault in faults().iter().filter(|fault| fault.name.starts_with("unit-p") || fault.name.starts_with("key-")) {
        let expected = project!(&fault.text).diagnostics();
        for (form, bytes) in encodings(&fault.text) {
            assert_eq!(project!(bytes).diagnostics(), expected, "{} with {form}", fault.name);
        }
    }
}

#[test]
fn json_may_spell_a_character_as_two_escapes() {
    let project = project!(
        r#"{"apiVersion":"swc\/v1","name":"demo","nodes":{"a":{"files":{"/a":{"content":"\ud83d\ude00 \u00e9 \\ud83d\\ude00"}}}}}"#,
    );
    project.golden(&[]).ok();
    assert_eq!(project.read("golden/nodes/a/a"), "\u{1f600} \u{e9} \\ud83d\\ude00");
}

#[test]
fn what_is_ambiguous_gets_a_message_that_names_the_cause() {
    let cases: [(Vec<u8>, &str); 8] = [
        (format!("```yaml\n{HEAD}nodes: {{a: }}\n```\n").into(), "Markdown fence"),
        (format!("{HEAD}prefix:\u{a0}a\nnodes: {{a: }}\n").into(), "no-break space"),
        ([HEAD.as_bytes(), b"# caf\xe9\nnodes: {a: }\n"].concat(), "not UTF-8 at line 3"),
        (format!("{HEAD}nodes: {{a: }}\n---\n{HEAD}").into(), "second YAML document"),
        (format!("{HEAD}nodes:\n\u{a0}\u{a0}a: {{}}\n").into(), "no-break space"),
        (format!("{HEAD}nodes:\n  a:\n    os: \u{201c}debian\u{201d}\n").into(), "typographic quote"),
        (
            format!("{HEAD}nodes:\n<<<<<<< HEAD\n  a: {{}}\n=======\n  b: {{}}\n>>>>>>> other\n").into(),
            "merge conflict",
        ),
        (format!("{HEAD}nodes:\n  a:\n    os: debian\u{200b}\n").into(), "invisible"),
    ];
    for (bytes, cause) in cases {
        project!(bytes).check(&[]).exits(1).says(cause);
    }
}
