use super::{assert_finds, golden, manifest};

fn with_content(expression: &str) -> swc_lab::Project {
    manifest(&format!(
        r#"
vars: {{version: 1.30, country: no, count: 3, net: 10.1.0.0/16, twice: "${{{{ vars.count * 2 }}}}", loop: "${{{{ vars.loop }}}}"}}
secrets: {{key: {{file: /run/key}}}}
nodes:
  b: {{addresses: [192.0.2.2]}}
  a:
    addresses: [192.0.2.1]
    vars: {{country: "${{{{ vars.country }}}}-west", bearer: "Bearer ${{{{ secrets.key }}}}"}}
    files:
      /etc/a:
        content: |-
          {expression}
"#
    ))
}

#[test]
fn expressions_give_what_was_written() {
    for (expression, expected) in [
        ("${{ vars.version }} ${{ vars.country }} ${{ vars.twice }}", "1.30 no-west 6"),
        ("${{ node.name == 'a' }} ${{ vars.missing | default('x') }}", "true x"),
        ("${{ vars.net | subnet(24, 3) | host(1) }}", "10.1.3.1"),
        ("${{ cluster.nodes | map(attribute='name') | join(',') }}", "a,b"),
        ("${{ cluster.nodes[1].addresses[0] }}", "192.0.2.2"),
        ("${{ '${{' }} node.name }} {{ .ID }} ${HOME} %i", "${{ node.name }} {{ .ID }} ${HOME} %i"),
        ("${{ {'a': {'b': 1}}.a.b }}", "1"),
        ("${{ 'é?>' | b64encode }} ${{ vars.count | b64encode }} ${{ node.init }}", "w6k/Pg== Mw== false"),
        ("${{ {'a': [1, vars.country], 'b': {} } | toyaml }}", "a:\n  - 1\n  - \"no-west\"\nb: {}"),
        ("${{ secrets.key | b64encode }}", "${{ secrets.key[base64] }}"),
        ("${{ vars.bearer }}", "Bearer ${{ secrets.key }}"),
        ("${{ 'k=' ~ secrets.key if node.name == 'a' else '' }}", "k=${{ secrets.key }}"),
    ] {
        assert_eq!(golden(&with_content(expression), &[])("a/etc/a"), expected);
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    for (expression, code, text) in [
        ("${{ node.nmae }}", "name-unknown", "did you mean `name`?"),
        ("${{ count + 1 }}", "name-unknown", "did you mean `vars.count`?"),
        ("${{ node.addresses[1] }}", "name-unknown", "has no item 1"),
        ("${{ secrets.key | upper }}", "boot-value-misplaced", "only known at boot"),
        ("${{ vars.bearer == 'x' }}", "boot-value-misplaced", "only known at boot"),
        ("${{ secrets.key | b64encode | upper }}", "boot-value-misplaced", "only known at boot"),
        ("${{ [secrets.key] | toyaml }}", "boot-value-misplaced", "only known at boot"),
        ("${{ '\\u0000secrets.key\\u0000' | b64encode }}", "nul-character", "NUL"),
        ("${{ '\\u0000a b\\u0000' | toyaml }}", "expression-invalid", "cannot write"),
        ("${{ node.addresses | b64encode }}", "expression-invalid", "takes text"),
        ("${{ cluster.endpoint.host }}", "name-unknown", "no `cluster.endpoint`"),
        ("x ${{ node.addresses }}", "expression-invalid", "a list"),
        ("${{ vars.version >= 1.31 }}", "expression-invalid", "compared with a number"),
        ("${{ vars.version == 1.30 }}", "expression-invalid", "compared with a number"),
        ("${{ 1 if 'no' else 2 }}", "expression-invalid", "counts as true"),
        ("${{ node.name", "expression-invalid", "never closed"),
        ("${{ vars.net | host(70000) }}", "expression-invalid", "no address number 70000"),
    ] {
        assert_finds(&with_content(expression), &format!("cluster.yaml:13 {code}"), text);
    }
    assert_finds(&with_content("${{ vars.loop }}"), "cluster.yaml:3 expression-invalid", "made of itself");
}

#[test]
fn a_whole_expression_keeps_its_type_and_merges() {
    let project = manifest(
        "
vars: {tuning: {vm.b: 2}}
defaults: {sysctls: {vm.a: 1}}
nodes:
  a:
    sysctls: ${{ vars.tuning }}
",
    );
    assert_eq!(golden(&project, &[])("a/etc/sysctl.d/90-swc-node.conf"), "vm.a = 1\nvm.b = 2\n");
}

#[test]
fn a_boot_time_value_cannot_name_a_path() {
    let project = manifest(
        "\nfacts: {disk: {file: /run/disk}}\nnodes:\n  a:\n    directories:\n      /srv/${{ facts.disk }}: {}\n",
    );
    assert_finds(&project, "cluster.yaml:7 boot-value-misplaced", "`facts.disk` is only known at boot");
}

#[test]
fn a_cluster_tells_its_endpoint_ranges_and_founder() {
    let project = manifest(
        "
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image, virtualIp: {address: '2001:db8::5'}}
defaults:
  files:
    /etc/a:
      content: ${{ cluster.endpoint.host }} ${{ cluster.endpoint.port + 1 }} ${{ cluster.pods[0] }} ${{ cluster.services[0] }} ${{ node.init }}
nodes: {a: {role: control-plane, addresses: [192.0.2.1, '2001:db8::1']}, b: {addresses: [192.0.2.2]}}
",
    );
    let file = golden(&project, &[]);
    assert_eq!(file("a/etc/a"), "2001:db8::5 6444 10.42.0.0/16 10.43.0.0/16 true");
    assert!(file("b/etc/a").ends_with(" false"));
}

#[test]
fn the_node_encodes_a_secret_and_keeps_the_result_secret() {
    let project = manifest(
        r#"
secrets: {key: {build: true}}
vars: {once: "${{ secrets.key | b64encode }}"}
defaults:
  files:
    /etc/a: {content: "${{ vars.once }} ${{ ('pull:' ~ secrets.key) | b64encode }} ${{ vars.once | b64encode }}"}
nodes: {a: {}, b: {}}
"#,
    );
    project.write("secrets/demo/key", "p\"w").bundle(&[]);
    for node in ["a", "b"] {
        let apply = format!("mkdir {node}; swc-boot apply out/nodes/{node}/bundle.tar.gz --root {node} >&2");
        let found = project.sh(&format!("{apply}; stat -c %a {node}/etc/a; cat {node}/etc/a")).ok();
        assert_eq!(found, "600\ncCJ3 cHVsbDpwInc= Y0NKMw==");
    }
    project.replace("cluster.yaml", "defaults:", "defaults:\n  run: {a: {command: [echo, '${{ vars.once }}']}}");
    assert_finds(&project, "cluster.yaml:6 secret-exposed", "command line");
}
