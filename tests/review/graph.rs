use std::process::Command;

use swc_lab::{Run, need};

use crate::{manifest, run};

const UNITS: &str = r#"
nodes:
  a:
    files: {'/run/a "b" <c>\': {content: x}}
    services:
      db: {command: /usr/bin/db}
      app: {command: /usr/bin/app, after: [db.service]}
"#;

/// Each arrow of a Mermaid flowchart, with the first line of each box in place of its number.
fn arrows(mermaid: &str) -> Vec<String> {
    let label = |id: &str| {
        let label = mermaid.lines().find_map(|line| line.trim().strip_prefix(&format!("{id}[\""))).unwrap();
        label.split(['<', '"']).next().unwrap()
    };
    let arrow = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [from, arrow @ ("-->" | "-.->"), to] => Some(format!("{} {arrow} {}", label(from), label(to))),
        _ => None,
    };
    mermaid.lines().filter_map(arrow).collect()
}

#[test]
fn the_boot_order_shows_what_starts_and_what_waits() {
    let mermaid = run(&manifest(UNITS), "graph cluster.yaml --node a").ok();
    for arrow in ["db.service --> app.service", "swc-node-bootstrap.service -.-> db.service"] {
        assert!(arrows(&mermaid).iter().any(|each| each == arrow), "no {arrow} in\n{mermaid}");
    }
    assert!(mermaid.contains("write /run/a #34;b#34; #60;c#62;#92;<br>"), "{mermaid}");
}

#[test]
fn the_address_plan_leads_from_each_range_to_its_nodes() {
    let cluster = "kubernetes: {distribution: kubeadm, version: 1.34.1}\nnetwork: {pods: [10.244.0.0/16]}\n\
                   nodes: {cp: {role: control-plane, addresses: [10.0.0.1]}}\n";
    let mermaid = run(&manifest(cluster), "graph cluster.yaml").ok();
    assert!(arrows(&mermaid).contains(&"pods 10.244.0.0/16 --> cp".to_owned()), "{mermaid}");
    assert!(mermaid.contains("cp<br>control-plane<br>10.0.0.1<br>pods 10.244.0.0/24"), "{mermaid}");
}

#[test]
fn graphviz_draws_both_with_their_text_intact() {
    let Some(dot) = need::program("dot", "graphviz") else { return };
    let draw = |arguments: &str| {
        let graph = run(&manifest(UNITS), &format!("graph cluster.yaml --format dot{arguments}")).ok();
        Command::new(&dot).arg("-Tsvg").run_with(graph).exits(0)
    };
    draw("").says(">cluster demo<");
    draw(" --node a").says(r"write /run/a &quot;b&quot; &lt;c&gt;\<");
}
