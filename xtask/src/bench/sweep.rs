//! How each command grows: its CPU time at ten times a usual size, against that at the usual size.

use std::path::Path;

use super::measure::{Cost, bytes_in};
use super::programs::Programs;
use super::{fleet, table, write};
use crate::Outcome;

const HEAD: &str = "apiVersion: swc/v1\nname: sweep\n";
const ONE_NODE: &str = "nodes: {node-0000: }\n";
const KUBEADM: &str = "kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}\n";
const RANGES: &str = "pods: [10.0.0.0/11], services: [10.96.0.0/16]";
const MODULE: &str = "apiVersion: swc/v1\nkind: Module\noptions: {name: {type: string}, text: {type: string}}\n\
                      settings:\n  files:\n    /etc/app/${{ options.name }}: {content: '${{ options.text }}'}\n";

/// `RUN` stands for the number of the run.
const COMMANDS: [(&str, &str); 8] = [
    ("check", "check 1.yaml"),
    ("lock", "lock 1.yaml"),
    ("bundle", "bundle 1.yaml -o out-RUN"),
    ("golden", "golden 1.yaml golden-RUN"),
    ("diff", "diff 1.yaml 2.yaml"),
    ("graph", "graph 1.yaml --node node-0000"),
    ("inspect", "inspect out-0/nodes/node-0000"),
    ("explain", "explain 1.yaml node-0000 os"),
];

struct Axis {
    name: &'static str,
    usual: usize,
    /// The manifest of a size, in its first or second version. Everything that the axis counts differs between them.
    manifest: fn(usize, usize) -> String,
}

const AXES: [Axis; 14] = [
    Axis { name: "Nodes", usual: 200, manifest: nodes },
    Axis { name: "Nodes with `proxy`", usual: 400, manifest: proxied },
    Axis { name: "Nodes in `/etc/hosts`", usual: 50, manifest: hosts },
    Axis { name: "Peers", usual: 50, manifest: peers },
    Axis { name: "Pools", usual: 100, manifest: pools },
    Axis { name: "Files", usual: 200, manifest: files },
    Axis { name: "Lines in a file", usual: 3000, manifest: lines },
    Axis { name: "Units", usual: 100, manifest: units },
    Axis { name: "Missing programs", usual: 100, manifest: missing_programs },
    Axis { name: "Commands", usual: 100, manifest: commands },
    Axis { name: "Users, each with a file and a service", usual: 50, manifest: users },
    Axis { name: "Kernel settings", usual: 200, manifest: sysctls },
    Axis { name: "Modules", usual: 100, manifest: modules },
    Axis { name: "Firewall rules", usual: 200, manifest: rules },
];

/// What the last release is compared on.
const SPOTS: [(&str, &str); 4] =
    [("Nodes with `proxy`", "check"), ("Files", "diff"), ("Lines in a file", "diff"), ("Missing programs", "check")];

pub fn run(today: &Programs, last: &Programs, folder: &Path) -> Outcome {
    let names = COMMANDS.map(|(name, _)| format!("`{name}`"));
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    table("Growth for ten times the input", &[&["Axis", "From", "Output"][..], &names, &["`apply`"]].concat());
    let mut spots = Vec::new();
    for (number, axis) in AXES.iter().enumerate() {
        let sizes = [axis.usual, axis.usual * 10];
        let [usual, large] = sizes.map(|size| prepare(axis, size, today, &folder.join(format!("{number}-{size}"))));
        let (usual, large) = (usual?, large?);
        let growth = |program: &Path, arguments: &str, runs| -> Outcome<String> {
            let [usual, large] = [&usual, &large].map(|folder| {
                Cost::least(runs, |run| Cost::of(program, &arguments.replace("RUN", &run.to_string()), folder))
            });
            Ok(format!("{:.1}", large?.cpu / usual?.cpu))
        };
        let mut cells = Vec::new();
        for (name, arguments) in COMMANDS {
            cells.push(growth(&today.compiler(), arguments, 3)?);
            if SPOTS.contains(&(axis.name, name)) {
                let (before, now) = (growth(&last.compiler(), arguments, 1)?, &cells[cells.len() - 1]);
                spots.push(format!("| {} | `{name}` | {before} | {now} |", axis.name));
            }
        }
        cells.push(growth(&today.executor(), "apply out-0/nodes/node-0000/bundle.tar.gz --root root-RUN", 3)?);
        let output = bytes_in(&large.join("golden-0"))? / bytes_in(&usual.join("golden-0"))?;
        println!("| {} | {} | {output:.1} | {} |", axis.name, axis.usual, cells.join(" | "));
    }
    table("Growth beside the last release", &["Axis", "Command", "Last release", "Today"]);
    println!("{}", spots.join("\n"));
    Ok(())
}

fn prepare(axis: &Axis, size: usize, today: &Programs, folder: &Path) -> Outcome<std::path::PathBuf> {
    write(&folder.join("module.yaml"), MODULE)?;
    for version in [1, 2] {
        write(&folder.join(format!("{version}.yaml")), &(axis.manifest)(size, version))?;
    }
    (0..3).try_for_each(|run| crate::dist::empty_folder(&folder.join(format!("root-{run}"))))?;
    // A manifest that is refused would be quick at any size.
    Cost::of(today.compiler(), "check 2.yaml", folder)?;
    Cost::of(today.compiler(), "secrets 1.yaml", folder).map(|_| folder.to_owned())
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn nodes(count: usize, version: usize) -> String {
    fleet::manifest(count).replace("RestartSec=5", &format!("RestartSec={version}"))
}

/// With no `nodeRanges`, every node's `NO_PROXY` names every node.
fn proxied(count: usize, version: usize) -> String {
    let defaults = format!("defaults: {{proxy: {{http: 'http://192.0.2.{version}:3128'}}}}\n");
    format!("{HEAD}{KUBEADM}network: {{{RANGES}}}\n{defaults}{}", fleet::nodes(count, "role: control-plane, "))
}

fn peers(count: usize, version: usize) -> String {
    fleet::mesh(count).replace("172.16.", &format!("172.1{}.", 5 + version))
}

fn hosts(count: usize, version: usize) -> String {
    let defaults = format!("defaults: {{hosts: {{cluster: true, domain: v{version}.example.org}}}}\n");
    format!("{HEAD}{defaults}{}", fleet::nodes(count, ""))
}

fn pools(count: usize, version: usize) -> String {
    let pools = each(count, |n| format!("  p{n}: {{files: {{/etc/app/{n}: {{content: v{version}}}}}}}"));
    format!("{HEAD}pools:\n{pools}nodes:\n{}", each(count, |n| format!("  {}: {{pools: [p{n}]}}", fleet::name(n))))
}

fn of_one_node(key: &str, entries: &str) -> String {
    format!("{HEAD}{ONE_NODE}defaults:\n  {key}:\n{entries}")
}

fn files(count: usize, version: usize) -> String {
    let files = each(count, |n| format!("    /etc/app/{n}.conf: {{content: 'value = {n}.{version}'}}"));
    let run = each(5, |n| format!("    c{n}: {{command: [touch, /var/lib/c{n}]}}"));
    of_one_node("files", &files) + "  run:\n" + &run
}

fn lines(count: usize, version: usize) -> String {
    let text = each(count, |n| format!("        setting_{n} = {}", n * 7 + version));
    of_one_node("files", &format!("    /etc/app.conf:\n      content: |\n{text}"))
}

fn units(count: usize, version: usize) -> String {
    let unit = |n: usize| {
        let after = n.checked_sub(1).map(|before| format!("After=u{before}.service\\n")).unwrap_or_default();
        let rest = format!("[Service]\\nExecStart=/bin/sleep {version}\\n[Install]\\nWantedBy=multi-user.target\\n");
        format!("    u{n}.service: {{content: \"[Unit]\\n{after}{rest}\"}}")
    };
    of_one_node("units", &each(count, unit))
}

/// Each program that is missing lies beside one that is there, which `check` then suggests.
fn missing_programs(count: usize, version: usize) -> String {
    let services = each(count, |n| format!("    s{n}: {{command: [/opt/app/missing-{n}, v{version}]}}"));
    let files = each(count, |n| format!("    /opt/app/present-{n}: {{content: \"#!/bin/sh\\n\", mode: '0755'}}"));
    let waived = "waive: {unit-program-missing: It is what this measures.}\n";
    of_one_node("services", &services) + "  files:\n" + &files + waived
}

fn commands(count: usize, version: usize) -> String {
    of_one_node("run", &each(count, |n| format!("    c{n}: {{command: [touch, /var/lib/c{n}-{version}]}}")))
}

fn users(count: usize, version: usize) -> String {
    let users = each(count, |n| format!("    u{n}: {{uid: {}}}", 10_000 * version + n));
    let files = each(count, |n| format!("    /home/u{n}/.config/app: {{content: v{version}, owner: u{n}}}"));
    let services = each(count, |n| format!("    s{n}: {{command: [/bin/sleep, '{version}'], user: u{n}}}"));
    of_one_node("users", &users) + "  files:\n" + &files + "  services:\n" + &services
}

fn sysctls(count: usize, version: usize) -> String {
    of_one_node("sysctls", &each(count, |n| format!("    net.ipv4.conf.eth{n}.rp_filter: {version}")))
}

fn modules(count: usize, version: usize) -> String {
    let used = |n| format!("    m{n}: {{source: module.yaml, options: {{name: m{n}, text: v{version}}}}}");
    of_one_node("modules", &each(count, used))
}

fn rules(count: usize, version: usize) -> String {
    let rule = |n| format!("      r{n}: {{ports: [{}], from: [198.51.100.{version}/32]}}", 10_000 + n);
    of_one_node(
        "firewall",
        &format!("    inbound: drop\n    allow:\n      ssh: {{ports: [22]}}\n{}", each(count, rule)),
    )
}
