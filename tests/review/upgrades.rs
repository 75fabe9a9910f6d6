//! What `diff` says of a new Kubernetes release, of downloads and of dropped objects.

use serde_json::{Value, json};
use swc_lab::sha256;

use crate::diff::{diff, edited};
use crate::run;

const NODES: &str = "  endpoint: api.example.org
network: {mesh: none}
pools: {burst: {elastic: true}}
nodes:
  w1: {addresses: [192.0.2.20], kubelet: {maxPods: 60}}
  cp1: {role: control-plane, addresses: [192.0.2.10], init: true}
  cp2: {role: control-plane, addresses: [192.0.2.11]}
  cp3: {role: control-plane, addresses: [192.0.2.12]}
";

#[test]
fn an_upgrade_is_named_with_the_order_of_nodes() {
    let cluster = format!("kubernetes:\n  distribution: kubeadm\n  version: 1.33.4\n{NODES}");
    let project = edited(&cluster, &[("1.33.4", "1.34.3"), ("  cp1:", "  w2: {addresses: [192.0.2.21]}\n  cp1:")]);
    let text = diff(&project);
    let wanted = "\
Kubernetes upgrade from v1.33.4 to v1.34.3
Update each node, and wait until it is healthy, in this order:
1. cp1
2. cp2
3. cp3
4. the workers, in any order: w1, pool burst
5. the new machines: w2

New: w2
5 of 5 nodes changed, 1 new.
";
    assert!(text.ends_with(wanted), "{text}");
    run(&project, "golden old.yaml golden").ok();
    assert_eq!(run(&project, "diff golden cluster.yaml").exits(1).stdout, text);
    run(&project, "diff golden cluster.yaml --format markdown").says("#### Kubernetes upgrade from").says("\n2. cp2\n");
    let output: Value = serde_json::from_str(&run(&project, "diff golden cluster.yaml --format json").stdout).unwrap();
    let upgrade = json!({
        "from": "v1.33.4", "to": "v1.34.3", "programs": "bundle", "refusal": null,
        "controlPlanes": ["nodes/cp1", "nodes/cp2", "nodes/cp3"], "workers": ["nodes/w1", "pools/burst"],
    });
    assert_eq!(output["upgrades"], json!([upgrade]));
}

#[test]
fn a_change_of_release_that_an_update_refuses_or_leaves_to_others_says_so() {
    let (old, new) = (sha256("old"), sha256("new"));
    for (more, version, hash, said) in [
        ("", "1.33.1", &new, "downgrade from v1.33.4+k3s1 to v1.33.1+k3s1\n! --update refuses this: it is a downgrade"),
        ("", "1.35.0", &new, "! --update refuses this: it skips a minor version"),
        ("", "1.34.3", &old, "! --update refuses this: the download has the old version's hash"),
        ("  upgrades: external\n", "1.35.0", &new, "Only new machines get it"),
        ("  install: image\n", "1.34.3", &old, "an image with the new programs"),
    ] {
        let head =
            format!("kubernetes:\n  distribution: k3s\n  version: v1.33.4+k3s1\n  download: {{sha256: {old}}}\n");
        let text = diff(&edited(&format!("{head}{more}{NODES}"), &[("1.33.4", version), (&old, hash)]));
        assert!(text.contains(said), "{text}");
        assert_eq!(text.contains("refuses"), more.is_empty(), "{text}");
    }
}

#[test]
fn any_download_with_a_new_url_and_the_old_hash_is_marked() {
    let (old, new) = (sha256("old"), sha256("new"));
    let host =
        format!("nodes: {{a: {{downloads: {{/opt/tool: {{url: 'https://example.org/v1', sha256: {old}}}}}}}}}\n");
    for (hash, is_marked) in [(&old, true), (&new, false)] {
        let text = diff(&edited(&host, &[("org/v1", "org/v2"), (&old, hash)]));
        assert_eq!(text.contains("! a new URL has the old hash"), is_marked, "{text}");
    }
}

#[test]
fn objects_that_the_manifests_drop_are_said_to_stay() {
    let object =
        |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: shop}}}}");
    let whole = format!("    whole: {{content: '{}'}}\n", object("a"));
    let fetched = format!("    fetched: {{url: 'https://example.org/a.yaml', sha256: {}}}\n", sha256("a"));
    let part = format!("\\n---\\n{}", object("c"));
    let cluster = format!(
        "kubernetes:\n  distribution: k3s\n  version: v1.34.3+k3s1\n  install: image\n  manifests:\n{whole}{fetched}    \
         two: {{content: \"{}{part}\"}}\n{NODES}",
        object("b")
    );
    for (dropped, said) in [
        (&whole, "! the cluster keeps 1 dropped object until you run `kubectl delete`: ConfigMap shop/a\n"),
        (&part, "`kubectl delete`: ConfigMap shop/c\n"),
        (&fetched, "! the manifest's objects stay in the cluster"),
    ] {
        let text = diff(&edited(&cluster, &[(dropped, "")]));
        assert_eq!(text.matches(said).count(), 1, "{text}");
    }
    assert!(!diff(&edited(&cluster, &[("name: a,", "name: a, labels: {x: y},")])).contains("\n!"));
}
