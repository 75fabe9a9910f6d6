use super::{assert_finds, findings, golden, manifest};

#[test]
fn maps_merge_anything_else_replaces_and_null_removes() {
    let project = manifest(
        r#"
defaults:
  sysctls: {vm.a: 1, vm.b: 1, vm.c: 1, vm.d: 1}
  files:
    /etc/gone: {content: "${{ vars.never_evaluated }}"}
    /etc/switched: {content: text, mode: 600}
  services:
    app: {command: [/usr/bin/app, one], after: [network.target]}
pools:
  first: {sysctls: {vm.b: 2, vm.c: 2}}
  second: {sysctls: {vm.c: 3, vm.d: null}}
nodes:
  a:
    pools: [first, second]
    sysctls: {vm.a: 4}
    files: {/etc/gone: null, /etc/switched: {source: local.txt}}
    services: {app: {command: [/usr/bin/app]}}
"#,
    );
    let file = golden(project.write("local.txt", "${{ copied }}"), &[]);
    assert_eq!(file("a/etc/sysctl.d/90-swc-node.conf"), "vm.a = 4\nvm.b = 2\nvm.c = 3\n");
    assert_eq!(file("a/etc/gone"), "absent");
    assert_eq!(file("a/etc/switched"), "${{ copied }}");
    assert!(file("a/INDEX").lines().any(|line| line.contains("/etc/switched") && line.contains("0600")));
    let unit = file("a/etc/systemd/system/app.service");
    assert!(unit.contains("ExecStart=/usr/bin/app\n") && unit.contains("After=network.target\n"), "{unit}");
}

#[test]
fn a_key_with_nothing_after_it_is_an_empty_entry() {
    let project = manifest("\ndefaults:\nnodes:\n  a:\n  b:\n    directories:\n      /srv/data:\n");
    let file = golden(&project, &[]);
    assert_eq!(file("a/etc/hostname"), "a\n");
    assert!(file("b/INDEX").contains("/srv/data"));
}

#[test]
fn a_key_with_nothing_after_it_removes_nothing() {
    let project =
        manifest("\ninclude: base.yaml\ndefaults: {firewall: {inbound: drop}}\nnodes:\n  a:\n  b:\n    firewall:\n");
    let file = golden(project.write("base.yaml", "nodes: {a: {}}"), &[]);
    assert!(["a", "b"].iter().all(|node| file(&format!("{node}/etc/swc/node/firewall.nft")).contains("policy drop")));
}

#[test]
fn a_misspelt_var_on_the_command_line_is_noticed() {
    let project = manifest("\nvars: {domain: x}\nnodes: {a: {}}\n");
    project.check(&["--var", "domian=y"]).exits(0).says("did you mean `domain`?");
    project.check(&["--var", "domain=y", "--deny-warnings"]).exits(0);
}

#[test]
fn includes_lie_below_their_includer_and_keep_their_own_folder() {
    let project =
        manifest("\ninclude: ${{ vars.site }}/team.yaml\nvars: {site: east, who: main}\nnodes: {a: {}, old: null}\n");
    project.write("east/motd.j2", "${{ vars.who }} ${{ vars.team }} on ${{ node.name }}\n");
    project.write(
        "east/team.yaml",
        "vars: {who: team, team: ops}\ndefaults: {files: {/etc/motd: {template: motd.j2}}}\nnodes: {b: {}, old: {}}\n",
    );
    let file = golden(&project, &[]);
    assert_eq!(file("b/etc/motd"), "main ops on b\n");
    assert_eq!(file("old/etc/motd"), "absent");
    assert_eq!(golden(&project, &["--var", "who=a=b"])("a/etc/motd"), "a=b ops on a\n");
}

#[test]
fn an_include_cycle_is_named_whole() {
    let project = manifest("\ninclude: [one.yaml]\nnodes: {a: {}}\n");
    project.write("one.yaml", "include: [two.yaml]\n").write("two.yaml", "# shared\ninclude: [./one.yaml]\n");
    assert_finds(&project, "two.yaml:2 include-cycle", "one.yaml -> two.yaml -> one.yaml");
}

#[test]
fn commands_run_in_the_order_written_lower_layers_first() {
    let project = manifest(
        "
defaults:
  run: {zeta: {command: 'true'}, late: {command: 'true', stage: after-units}, alpha: {command: 'true'}}
nodes:
  a:
    run: {mid: {command: 'true'}, zeta: {retries: 1}}
",
    );
    let index = golden(&project, &[])("a/INDEX");
    let places = ["run zeta", "run alpha", "run mid", "start units", "run late"].map(|step| index.find(step).unwrap());
    assert!(places.is_sorted(), "{index}");
}

#[test]
fn keys_are_held_to_their_layer_and_unused_pools_are_read_too() {
    let project =
        manifest("\ndefaults: {addresses: [192.0.2.1]}\npools: {spare: {fiels: {}}}\nnodes: {a: {elastic: true}}\n");
    let found = findings(&project);
    let starts = ["cluster.yaml:3 key-misplaced", "cluster.yaml:4 key-unknown", "cluster.yaml:5 key-misplaced"];
    assert!(found.len() == 3 && found.iter().zip(starts).all(|(line, start)| line.starts_with(start)), "{found:#?}");
}
