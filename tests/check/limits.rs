//! Input past each stated limit, and large input within them, all with 256 MiB of address space.

use std::process::Command;
use std::time::Instant;

use swc_lab::{Diagnostic, HEAD, Project, Ran, Run, assert_none, codes, project};

/// A run that goes on for a minute of processor time is killed.
pub fn capped_check(project: &Project) -> Ran {
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -v 262144 && ulimit -t 60 && exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_swc-gen")]);
    command.args(["check", "cluster.yaml", "--format", "json"]).current_dir(project.root()).run()
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

fn with_vars(vars: &str, expression: &str, nodes: usize) -> Project {
    let defaults = format!("defaults:\n  files:\n    /etc/a:\n      content: |-\n        ${{{{ {expression} }}}}\n");
    project!(format!(
        "{HEAD}vars:\n  text: {}\n{vars}{defaults}nodes:\n{}",
        "a".repeat(10_000),
        numbered(nodes, |n| format!("  n{n}:"))
    ))
}

fn includes(count: usize, each: impl Fn(usize) -> String) -> Project {
    let project = project!(format!("{HEAD}include: 1.yaml\nnodes: {{a: }}\n"));
    for number in 1..=count {
        project.write(&format!("{number}.yaml"), each(number));
    }
    project
}

fn large_sources(count: usize, size: u64) -> Project {
    let files = numbered(count, |n| format!("    /srv/{n}: {{source: {n}.bin}}"));
    let project = project!(format!("{HEAD}nodes: {{a: }}\ndefaults:\n  files:\n{files}"));
    for number in 1..=count {
        std::fs::File::create(project.path(&format!("{number}.bin"))).unwrap().set_len(size).unwrap();
    }
    project
}

fn oversized() -> Vec<(&'static str, Project)> {
    let plain = |body: String| project!(format!("{HEAD}nodes: {{a: }}\n{body}"));
    let laughs = |first: &str| {
        format!(
            "vars:\n  v0: &v0 {first}\n{}",
            numbered(12, |n| format!("  v{n}: &v{n} [{}]", format!("*v{},", n - 1).repeat(9)))
        )
    };
    let doubling = |each: &str| {
        "  v0: ab\n".to_owned()
            + &numbered(60, |n| format!("  v{n}: {}", each.replace('V', &format!("${{{{ vars.v{} }}}}", n - 1))))
    };
    let wide = format!(
        "vars:\n  wide: &wide\n{}{}",
        numbered(2000, |n| format!("    k{n}: v")),
        numbered(2000, |n| format!("  m{n}: {{<<: *wide}}"))
    );
    let long = "  v0: ${{ vars.text * 800 }}\n".to_owned() + &numbered(100, |n| format!("  v{n}: a${{{{ vars.v0 }}}}"));
    let mut cases = vec![
        ("file size limit of 8 MiB", plain("#".repeat(9 << 20))),
        ("file size limit of 8 MiB", plain("include: /dev/zero".into())),
        ("file size limit of 64 MiB", plain("defaults: {files: {/a: {source: /dev/zero}}}".into())),
        ("total size limit of 512 MiB", large_sources(30, 60 << 20)),
        ("total size limit", includes(3, |n| format!("include: {}.yaml\n#{}", n + 1, " ".repeat(7 << 20)))),
        ("size limit of 1000000 keys and values", plain(wide)),
        (
            "size limit of 1000000 keys and values",
            plain(format!("vars: {{a: '{}'}}", "${{ 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 }}".repeat(60_000))),
        ),
        ("size limit of 300000 commas", plain(format!("vars:\n- [{}]", "1,".repeat(2_000_000)))),
        ("nesting limit", plain(format!("vars: {}", "[".repeat(100_000)))),
        ("nesting limit", plain(format!("vars:\n  {}a", "- ".repeat(100_000)))),
        (
            "nesting limit",
            plain(format!("vars:\n  v0: &v0 a\n{}", numbered(100, |n| format!("  v{n}: &v{n} [*v{}]", n - 1)))),
        ),
        ("nesting limit", with_vars(&doubling("[[['V']]]"), "vars.v60 | tojson", 1)),
        ("nesting limit", with_vars(&numbered(5000, |n| format!("  v{n}: ${{{{ vars.v{} }}}}", n + 1)), "vars.v1", 1)),
        ("alias expansion limit", plain(laughs("a"))),
        ("alias expansion limit", plain(laughs(&"a".repeat(1 << 20)))),
        ("include limit", includes(40, |n| format!("include: {}.yaml", n + 1))),
        (
            "include limit",
            includes(1200, |n| {
                if n == 1 {
                    format!("include:\n{}", numbered(1199, |n| format!("- {}.yaml", n + 1)))
                } else {
                    String::new()
                }
            }),
        ),
        ("expression limit of 2048 bytes", with_vars("", &"1+".repeat(5000), 1)),
        ("expansion limit", with_vars(&doubling("['V', 'V']"), "vars.v60 | tojson", 1)),
        ("result size limit", with_vars(&doubling("VV"), "vars.v60", 50)),
        ("expression work limit", with_vars(&long, "vars | length", 1)),
    ];
    let costly = [
        "'a' * 10**12",
        "'a' * 99999999 ~ 'a' * 99999999 ~ 'a' * 99999999",
        "([1] * 10**9) | join",
        "range(10**9) | list",
        "range(200000) | sum",
        "range(99999) | join(vars.text)",
        "vars.text | replace('a', vars.text) | replace('a', vars.text)",
        "vars.text | replace('', vars.text)",
        "[vars.text] | map('replace', 'a', vars.text) | first",
        "'a' | indent(10**10, true)",
        "'a' | indent(width=10**10, first=true)",
        "[[1]] | tojson(indent=10**10)",
        "'%9999999999s' | format('a')",
        "[1] | batch(10**10, 0)",
        "[1] | slice(10**10)",
        "(vars.text * 800) | list",
        "range(99999) | select('in', range(99999) | list) | length",
    ];
    cases.extend(costly.map(|expression| ("expression work limit", with_vars("", expression, 1))));
    cases
}

#[test]
fn input_past_a_limit_is_refused_with_the_limit_named() {
    let mut failures = Vec::new();
    for (number, (limit, project)) in oversized().into_iter().enumerate() {
        let start = Instant::now();
        let ran = capped_check(&project);
        println!("{:5} ms  {limit}", start.elapsed().as_millis());
        if ran.code != Some(1)
            || !ran.stdout.contains(limit)
            || codes(&Diagnostic::parse(ran.clone())) != ["limit-exceeded"]
        {
            failures.push(format!("case {number}, {limit}: {:.900}", ran.to_string()));
        }
    }
    assert_none(failures);
}

#[test]
fn expressions_as_long_or_deep_as_allowed_do_not_overflow_the_stack() {
    let (sum, filters) = ("1+".repeat(1000) + "1", "1".to_owned() + &"|e".repeat(1000));
    let (brackets, signs) = ("(".repeat(1000) + "1" + &")".repeat(1000), "-".repeat(2000) + "1");
    for expression in [sum, filters, brackets, signs, "vars".to_owned() + &".a".repeat(1000)] {
        Diagnostic::parse(capped_check(&with_vars("", &expression, 2)));
    }
}

#[test]
fn five_thousand_nodes_that_merge_one_anchor_compile() {
    let files = numbered(8, |n| format!("      /etc/app/{n}.conf: {{content: {}, mode: '0640'}}", "x".repeat(200)));
    let peers = "      /etc/app/peers: {content: \"${{ cluster.nodes | map(attribute='name') | list | length }}\"}\n";
    let nodes = numbered(4999, |n| format!("  n{n}: {{<<: *shared, vars: {{number: {n}}}}}"));
    let project = project!(format!("{HEAD}nodes:\n  n0: &shared\n    files:\n{files}{peers}{nodes}"));
    assert_eq!(Diagnostic::parse(capped_check(&project)), []);
    project.swc_gen(&["bundle", "cluster.yaml", "--node", "n4999"]).ok();
    assert!(project.read("out/nodes/n4999/user-data").contains("5000"));
}

#[test]
fn large_json_on_one_line_is_read_with_its_columns() {
    let text = format!(
        r#"{{"apiVersion":"swc/v1","nmae":"demo","nodes":{{"a":{{}}}},"vars":{{"a":[{}1]}}}}"#,
        "1,".repeat(350_000)
    );
    let found = Diagnostic::parse(capped_check(&project!(text)));
    assert_eq!(found.iter().map(|each| (each.code.as_str(), each.column)).collect::<Vec<_>>(), [("key-unknown", 24)]);
}
