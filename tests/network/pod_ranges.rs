//! Pod ranges stay where the lock file put them.

use std::collections::{BTreeMap, BTreeSet};

use swc_lab::{Project, project};

use crate::KUBEADM;

type Ranges = BTreeMap<String, Vec<String>>;

/// Each node is `NAME` or `NAME RANGE`.
fn write(project: &Project, network: &str, nodes: &[&str]) {
    let entry = |node: &&str| {
        let (name, ranges) = node.split_once(' ').unwrap_or((node, ""));
        format!("  {name}: {{podRanges: [{ranges}]}}\n")
    };
    let nodes: String = nodes.iter().map(entry).collect();
    let first = "  cp: {role: control-plane, addresses: [192.0.2.10, \"2001:db8::10\"]}\n";
    project.write("cluster.yaml", format!("{KUBEADM}network: {{mesh: none, {network}}}\nnodes:\n{first}{nodes}"));
}

fn locked(project: &Project, network: &str, nodes: &[&str]) -> Ranges {
    write(project, network, nodes);
    project.swc_gen(&["lock", "cluster.yaml"]).ok();
    let lock: serde_yaml::Value = serde_yaml::from_str(&project.read("cluster.lock")).unwrap();
    serde_yaml::from_value(lock["podRanges"].clone()).unwrap()
}

#[test]
fn adding_removing_and_reordering_nodes_moves_no_other_range() {
    const NETWORK: &str = "pods: [10.42.0.0/21, \"fd00:42::/64\"]";
    let (project, mut random) = (project!(), fastrand::Rng::with_seed(4));
    let mut names = ["a", "b", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m"];
    let (mut before, mut ever) = (Ranges::new(), BTreeSet::new());
    for _ in 0..25 {
        random.shuffle(&mut names);
        let after = locked(&project, NETWORK, &names[..random.usize(0..8)]);
        assert_eq!(after.values().flatten().collect::<BTreeSet<_>>().len(), 2 * after.len(), "{after:?}");
        let is_reused = |name: &String| !before.contains_key(name) && ever.contains(&after[name][0]);
        let has_reused = after.keys().any(is_reused);
        ever.extend(after.values().map(|ranges| ranges[0].clone()));
        assert!(!has_reused || ever.len() == 8, "a freed range came before a new one: {after:?}");
        for (name, ranges) in &before {
            assert!(after.get(name).is_none_or(|now| now == ranges), "{name} moved");
        }
        before = after;
    }
    assert_eq!(ever.len(), 8);

    project.golden(&[]).ok();
    for (name, ranges) in &before {
        let conflist = project.read(&format!("golden/nodes/{name}/etc/cni/net.d/10-swc-bridge.conflist"));
        assert!(ranges.iter().all(|range| conflist.contains(&format!("\"{range}\""))), "{conflist}");
    }
}

#[test]
fn the_range_that_has_rested_longest_is_reused_first() {
    let (project, network) = (project!(), "pods: [10.42.0.0/22]");
    let first = locked(&project, network, &["a", "b", "d"]);
    locked(&project, network, &["a", "b"]);
    locked(&project, network, &["b"]);
    assert_eq!(locked(&project, network, &["b", "x"])["x"], first["d"]);
    assert_eq!(locked(&project, network, &["b", "x", "y"])["y"], first["a"]);
}

#[test]
fn allocation_goes_around_fixed_ranges_of_any_size() {
    let ranges = locked(&project!(), "pods: [10.42.0.0/16]", &["x 10.42.0.0/23", "y 10.42.2.128/25", "z"]);
    assert_eq!([&ranges["cp"][0], &ranges["z"][0]], ["10.42.3.0/24", "10.42.4.0/24"]);
}

#[test]
fn a_fixed_range_cannot_take_a_running_nodes() {
    let project = project!();
    locked(&project, "pods: [10.42.0.0/16]", &[]);
    write(&project, "pods: [10.42.0.0/16]", &["x 10.42.0.0/25"]);
    project.check(&[]).exits(1).says("the lock file gives to `cp`");
}

#[test]
fn a_wider_range_or_a_second_family_keeps_what_nodes_have() {
    let project = project!();
    locked(&project, "pods: [10.43.0.0/16]", &["a"]);
    let ranges = locked(&project, "pods: [10.42.0.0/15, \"fd00:42::/56\"]", &["a", "b"]);
    assert_eq!(ranges["cp"], ["10.43.1.0/24", "fd00:42:0:2::/64"]);
    assert_eq!(ranges["b"][0], "10.42.0.0/24");
}
