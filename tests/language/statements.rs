//! Loops and conditions in `template` files.

use super::{assert_finds, golden, manifest};

const ASK: &str = "# swc-gen: statements\n";

fn with_template(text: &str) -> swc_lab::Project {
    let project = manifest(
        "
vars: {ports: {http: 80, ssh: 22}, item: outer, copy: '${{ vars.item }}'}
secrets: {key: {file: /run/key}}
nodes:
  a: {addresses: [192.0.2.1], files: {/etc/a: {template: a.tpl}}}
  b: {addresses: [192.0.2.2]}
",
    );
    project.write("a.tpl", text);
    project
}

#[test]
fn statements_repeat_and_choose() {
    for (template, expected) in [
        (
            "${% for peer in cluster.nodes %}\n  ${% if peer.name != node.name %}\npeer ${{ peer.addresses[0] }}\n  \
             ${% endif %}\n${% endfor %}\nend\n",
            "peer 192.0.2.2\nend\n",
        ),
        (
            "${% for name, port in vars.ports %}${{ name }}=${{ port + 1 }}${{ '' if loop.last else ',' }}${% endfor %}",
            "http=81,ssh=23",
        ),
        (
            "${% for n in range(3) %}${% if n == 0 %}a${% elif loop.index == 2 %}b${% else %}c${% endif %}${% endfor %}",
            "abc",
        ),
        ("${% for a in [1, 2] %}${% for a in [a * 2] %}${{ a }}${% endfor %}${{ a }}${% endfor %}", "2142"),
        ("${% for key in [secrets.key] %}${{ key }}${% endfor %}", "${{ secrets.key }}"),
        ("${% if vars.none is defined %}${{ vars.none }}${% endif %}${{ '${%' }} {% raw %}", "${% {% raw %}"),
    ] {
        assert_eq!(golden(&with_template(&format!("{ASK}{template}")), &[])("a/etc/a"), expected);
    }
}

#[test]
fn only_a_template_that_asks_has_them() {
    let text = "${% if false %}a${% endif %}\n";
    assert_eq!(golden(&with_template(text), &[])("a/etc/a"), text);
    assert_eq!(golden(&with_template(&format!("#!/bin/sh\n{ASK}{text}")), &[])("a/etc/a"), "#!/bin/sh\n\n");
}

#[test]
fn a_mistake_is_shown_at_its_statement() {
    for (template, code, text) in [
        ("${% for a in [1] %}", "expression-invalid", "no `endfor`"),
        ("${% if true %}\n${% endfor %}", "expression-invalid", "no `endif`"),
        ("${% endif %}", "expression-invalid", "nothing is open"),
        ("${% set a = 1 %}", "expression-invalid", "the statements are"),
        ("${% if true", "expression-invalid", "never closed"),
        ("${% for node in cluster.nodes %}${% endfor %}", "expression-invalid", "none of `vars`"),
        ("${% for a in node.name %}${% endfor %}", "expression-invalid", "a list or a map"),
        ("${% if secrets.key %}${% endif %}", "boot-value-misplaced", "only known at boot"),
        ("${% if vars.prots %}${% endif %}", "name-unknown", "did you mean `ports`?"),
        ("${% for a in [1] %}${% endfor %}${{ a }}", "name-unknown", "`a` is unknown"),
        (&"${% if true %}".repeat(100), "limit-exceeded", "nesting limit"),
        (&("${% for a in range(1000) %}".repeat(4) + &"${% endfor %}".repeat(4)), "limit-exceeded", "work limit"),
        (&format!("${{% for a in range(9000) %}}{}${{% endfor %}}", "a".repeat(1000)), "limit-exceeded", "size limit"),
    ] {
        assert_finds(&with_template(&format!("{ASK}{template}")), &format!("a.tpl:2 {code}"), text);
    }
}
