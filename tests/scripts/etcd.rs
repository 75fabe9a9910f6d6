//! Which etcd members a control plane removes before it joins, with the real etcd and kubectl.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{Daemon, LOOPBACK, Project, Ran, Run, free_port, kube, need, project, wait_for, workspace};

/// The oldest and the newest that the script must work with.
fn kubectls() -> Option<[PathBuf; 2]> {
    Some([need::conda("kubectl", "kubernetes-client=1.22.4")?, kube::programs()?.join("kubectl")])
}

/// Runs `leave_etcd` where the API names `url` as etcd's, and `etcd` is the body of the function that asks it.
fn leave(kubectl: &Path, url: &str, etcd: &str, node: &str, address: &str) -> Ran {
    // The section holds no value, so it is shell as it stands.
    let section = workspace().join("templates/kubeadm/etcd-members.sh.j2");
    let script = format!(
        r#"fail() {{ echo "$*" >&2; exit 1; }}
etcd() {{ {etcd}; }}
admin() {{ if [ "$1" = patch ]; then "$KUBECTL" --kubeconfig "$NOWHERE" --request-timeout 20s "$@"; else echo "$URL"; fi; }}
. "$0"
leave_etcd"#
    );
    let project = project!();
    let nowhere = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "a",
        "clusters": [{"name": "a", "cluster": {"server": format!("http://127.0.0.1:{}", free_port(LOOPBACK))}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    });
    let mut command = Command::new("sh");
    command.args(["-eufc", &script]).arg(section).env("KUBECTL", kubectl).env("HOME", project.root());
    command.env("NOWHERE", project.write("kubeconfig", nowhere.to_string()).path("kubeconfig"));
    command.envs([("ETCD_PORT", "2379"), ("ETCD_PEER_PORT", "2380")]);
    command.envs([("URL", url), ("NODE", node), ("ADDRESS", address)]).run()
}

fn ask(url: &str, call: &str, body: Value) -> Value {
    wait_for("etcd to answer", || {
        let mut curl = Command::new("curl");
        let ran = curl
            .args(["-fsS", "--noproxy", "*", "-d", &body.to_string(), &format!("{url}/v3/cluster/member/{call}")])
            .run();
        serde_json::from_str(&ran.stdout).map_err(|_| ran.output())
    })
}

fn start_etcd(etcd: &Path, project: &Project) -> (Daemon, String) {
    let [client, peer] = [free_port(LOOPBACK), free_port(LOOPBACK)].map(|port| format!("http://127.0.0.1:{port}"));
    let mut command = Command::new(etcd);
    command.current_dir(project.root()).args(["--name=first", &format!("--initial-cluster=first={peer}")]);
    command.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
    command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
    (Daemon::start(command, &project.path("log")), client)
}

#[test]
fn a_learner_that_never_started_is_removed_by_its_address_alone() {
    let Some(kubectls) = kubectls() else { return };
    // In a network of its own, since etcd calls the members that it is told of.
    let Some(_lab) = swc_lab::Lab::new() else { return };
    let Some(etcd) = need::conda("etcd", "etcd=3.4.16") else { return };
    let project = project!();
    let (_daemon, url) = start_etcd(&etcd, &project);
    let count = || ask(&url, "list", json!({}))["members"].as_array().unwrap().len();
    let curl = r#"curl -sS --noproxy '*' "$@""#;
    for (kubectl, (address, host)) in
        kubectls.iter().zip([("192.0.2.11", "192.0.2.11"), ("2001:db8::11", "[2001:db8::11]")])
    {
        let added = ask(&url, "add", json!({"peerURLs": [format!("https://{host}:2380")], "isLearner": true}));
        assert_eq!(leave(kubectl, &url, curl, "firs", "192.0.2.1").ok(), "");
        assert_eq!(count(), 2);
        let said = leave(kubectl, &url, curl, "second", address).ok();
        assert_eq!(said.trim(), format!("removing the stale etcd member {}", added["member"]["ID"].as_str().unwrap()));
        assert_eq!(count(), 1);
    }
}

#[test]
fn members_are_chosen_by_their_fields_and_keep_all_64_bits() {
    let Some(kubectls) = kubectls() else { return };
    let answer = json!({"header": {"member_id": "1"}, "members": [
        {"ID": "18446744073709551615", "name": "a", "peerURLs": ["https://192.0.2.10:2380"]},
        {"ID": "9007199254740993", "peerURLs": ["https://b:2380", "https://192.0.2.11:2380"], "isLearner": true},
        {"ID": "3", "name": "a b", "peerURLs": ["https://192.0.2.12:2380"], "clientURLs": ["https://192.0.2.13:2380"]},
        {"ID": "4", "name": "{c}", "peerURLs": ["https://192.0.2.14:2380"]},
    ]});
    let answering = |text: &str| format!(r#"case $* in */list) printf %s '{text}' ;; esac"#);
    for kubectl in &kubectls {
        for (node, address, removed) in [
            ("a", "192.0.2.10", &["18446744073709551615"][..]),
            ("a", "192.0.2.11", &["18446744073709551615", "9007199254740993"]),
            ("ab", "192.0.2.13", &[]),
            ("", "192.0.2.1", &[]),
            ("c", "192.0.2.14", &["4"]),
        ] {
            let said = leave(kubectl, "peer", &answering(&format!("{answer:#}")), node, address).ok();
            let ids: Vec<&str> = said.lines().filter_map(|line| line.rsplit(' ').next()).collect();
            assert_eq!(ids, removed, "{node:?} at {address}");
        }
        // Going on would clear the data of a member that the cluster still counts.
        for damaged in ["", "<html>", "{}", r#"{"members":[{"ID":"1","name":"a""#] {
            assert_eq!(leave(kubectl, "peer", &answering(damaged), "a", "192.0.2.10").exits(1).stdout, "");
        }
    }
}
