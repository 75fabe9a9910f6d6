//! The compiler against the programs' own lists of flags, in `tests/lab/contracts`.

use std::collections::BTreeMap;

use crate::support::{Golden, K0S, K3S, manifest};

const K3S_FLAGS: &str = include_str!("../lab/contracts/k3s-flags.tsv");
const K0S_FLAGS: &str = include_str!("../lab/contracts/k0s-flags.tsv");

/// Kinds by flag.
fn flags_of(table: &'static str, command: &str) -> BTreeMap<&'static str, &'static str> {
    table.lines().filter_map(|line| line.strip_prefix(command)?.strip_prefix('\t')?.split_once('\t')).collect()
}

#[test]
fn a_raw_setting_is_known_exactly_where_the_program_takes_it() {
    for (version, table, commands) in
        [(K3S, K3S_FLAGS, ["server", "agent"]), (K0S, K0S_FLAGS, ["controller", "worker"])]
    {
        let every: BTreeMap<_, _> = commands.iter().flat_map(|command| flags_of(table, command)).collect();
        let value = |kind: &str| match kind {
            "bool" => "false",
            "int" => "7",
            "duration" => "5m",
            // No value that is known only at boot is refused for its form.
            "list" => "['${{ facts.x }}']",
            _ => "'${{ facts.x }}'",
        };
        let raw: String = every.iter().map(|(name, kind)| format!("      {name}: {}\n", value(kind))).collect();
        for (command, role) in commands.into_iter().zip(["control-plane", "worker"]) {
            let other = if role == "worker" { "control-plane" } else { "worker" };
            let head = format!("facts: {{x: {{file: /x}}}}\nnodes:\n  b: {{role: {other}, addresses: [192.0.2.11]}}\n");
            let node = format!("  a:\n    role: {role}\n    addresses: [192.0.2.10]\n    {}:\n{raw}", &version[8..11]);
            let project = manifest(version, &(head + &node));
            let (text, own) = (project.read("cluster.yaml"), flags_of(table, command));
            let flag_at = |line: usize| text.lines().nth(line - 1).unwrap().trim().split(':').next().unwrap();
            let found = project.diagnostics();
            let with =
                |code: &str| found.iter().filter(|it| it.code == code).map(|it| flag_at(it.line)).collect::<Vec<_>>();
            let foreign: Vec<&str> = every.keys().copied().filter(|name| !own.contains_key(name)).collect();
            assert_eq!(with("flag-other-role"), foreign, "{command}");
            assert_eq!([with("flag-unknown"), with("value-invalid")].concat(), [""; 0], "{command}");
        }
    }
}

/// Everything that makes the compiler set a flag of its own.
const NETWORKS: [&str; 4] = [
    "{pods: [10.42.0.0/16, 'fd00:42::/56'], services: [10.43.0.0/16, 'fd00:43::/112'], nodePrefix: {ipv4: 25}}",
    "{pods: ['fd00:42::/56'], services: ['fd00:43::/112']}",
    "{cni: bridge, mesh: none, nodeLocalDns: 169.254.20.10}",
    "{cni: external}",
];
const NODES: &str = "defaults: {labels: {a: b}, taints: {c: NoSchedule}, kubelet: {maxPods: 9}}
pools: {burst: {elastic: true}, planes: {role: control-plane}}
nodes:
  c-1: {pools: [planes], addresses: [192.0.2.10, '2001:db8::10'], init: true, schedulable: true}
  c-2: {pools: [planes], addresses: [192.0.2.11, '2001:db8::11']}
  c-3: {pools: [planes], addresses: [192.0.2.12, '2001:db8::12']}
  w-1: {addresses: [192.0.2.13, '2001:db8::13']}
";

#[test]
fn every_generated_flag_is_one_of_its_role() {
    let k3s = (K3S, K3S_FLAGS, [("server", "k3s"), ("agent", "k3s-agent")]);
    let k0s = (K0S, K0S_FLAGS, [("controller", "k0scontroller"), ("worker", "k0sworker")]);
    for ((version, table, roles), network) in [k3s, k0s].into_iter().flat_map(|each| NETWORKS.map(|it| (each, it))) {
        let golden =
            Golden::of(manifest(version, &format!("  endpoint: 192.0.2.10:7443\nnetwork: {network}\n{NODES}")));
        for member in ["nodes/c-1", "nodes/c-2", "nodes/w-1", "pools/burst"] {
            let (command, unit) = roles[usize::from(!member.contains("c-"))];
            let mut words = golden.command_line(member, unit);
            if member == "nodes/c-1" {
                let script = golden.text(member, "/etc/swc/node/found-or-join.sh");
                words.extend(
                    script
                        .lines()
                        .filter(|line| line.starts_with("join_if_up ") || line.starts_with("record "))
                        .map(|it| format!(" {}", it.replace('\'', ""))),
                );
            }
            // The kubelet's flags are the rest of a quoted word.
            let outer = words
                .split('"')
                .enumerate()
                .flat_map(|(at, part)| part.split(' ').take(if at % 2 == 1 { 1 } else { 99 }));
            let mut names: Vec<String> =
                outer.filter_map(|word| Some(word.strip_prefix("--")?.split('=').next()?.into())).collect();
            if version == K3S {
                names.extend(golden.yaml(member, "/etc/rancher/k3s/config.yaml").as_object().unwrap().keys().cloned());
            }
            let known = flags_of(table, command);
            assert!(names.len() >= 2 && names.iter().all(|name| known.contains_key(&**name)), "{member}: {names:?}");
        }
    }
}
