//! Running clusters go to the next minor version by `swc-boot apply --update`.

use std::time::Duration;

use serde_json::{Value, json};
use swc_lab::kube::{self, OLDER, VERSION};
use swc_lab::{Node, Project, project, wait_until, wait_within};

use crate::releases::Releases;
use crate::support::{Balancer, compile, get, provision};

const UPDATE: &str = "swc-boot apply /root/next.tar.gz --update";

const FROM_PACKAGES: &str = "apiVersion: swc/v1
name: lab
vars: {version: OLDER}
kubernetes:
  distribution: kubeadm
  version: ${{ vars.version }}
  install: packages
  repository: {url: 'SITE/${{ vars.version }}', keyFingerprint: KEY}
nodes:
  cp1: {role: control-plane, addresses: [192.0.2.10]}
  w1: {addresses: [192.0.2.11], kubelet: {maxPods: 42}}
";

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_cluster_from_packages_is_upgraded_in_order_around_a_running_pod() {
    let Some(lab) = kube::lab_for_upgrades() else { return };
    let (mut cp1, mut w1) = (lab.node("cp1"), lab.node("w1"));
    let Some((releases, key)) = Releases::repositories(&[&cp1, &w1]) else { return };
    let project = at_older(&FROM_PACKAGES.replace("KEY", &key), &releases, &[&cp1, &w1]);
    releases.extend_key(&key, &cp1);
    [&mut w1, &mut cp1].into_iter().for_each(Node::start);
    [&cp1, &w1].into_iter().for_each(wait_until_healthy);
    assert_runs(&cp1, OLDER, &["cp1", "w1"]);
    let pod = start_pod(&cp1, "w1");

    offer(&project, VERSION, &[&cp1, &w1]);
    let state = "cat /var/lib/swc/received /etc/apt/sources.list.d/*; dpkg-query -W 'kube*'; swc-boot verify";
    let before = w1.sh(state);
    w1.run(UPDATE).exits(3).says(&format!("an API server still runs v{OLDER}"));
    assert_eq!(w1.sh(state), before);

    for node in [&cp1, &w1] {
        update(node);
        wait_until_healthy(node);
    }
    assert_runs(&cp1, VERSION, &["cp1", "w1"]);
    assert_eq!(container(&cp1), pod);
    assert_eq!(get(&cp1, "node w1")["status"]["capacity"]["pods"], "42");
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    for node in [&cp1, &w1] {
        assert_eq!(node.sh("swc-boot verify; apt-mark showhold"), "kubeadm\nkubectl\nkubelet");
        node.run("swc-boot rollback").exits(3).says("it is a downgrade");
        node.assert_no_faults();
    }

    // As on a node whose first bundle had no such step.
    let forget = "cd /var/lib/swc; rm kubeadm-version; jq 'del(.steps[\"upgrade Kubernetes if need be\"])' journal/main.json >j; \
        mv j journal/main.json; swc-boot apply --update 2>&1";
    for node in [&cp1, &w1] {
        let said = node.sh(forget);
        assert!(said.contains("if need be") && !said.contains("upgrading"), "{said}");
    }
}

const FROM_ARCHIVES: &str = "apiVersion: swc/v1
name: lab
vars: {version: OLDER}
kubernetes:
  distribution: kubeadm
  version: ${{ vars.version }}
  install: download
  download: {url: 'SITE/${{ vars.version }}/node.tar.gz'}
  runtime:
    containerd: {version: 1.7.24, url: SITE/containerd.tar.gz}
    runc: {version: 1.1.15, url: SITE/runc}
  endpoint: 192.0.2.1:6443
waive: {control-planes-even: a third would only make the test slower}
defaults: {role: control-plane}
nodes:
  cp1: {addresses: [192.0.2.10], init: true}
  cp2: {addresses: [192.0.2.11]}
";

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn an_upgrade_from_archives_is_finished_after_a_crash_and_after_a_kill() {
    const MANIFESTS: &str = "/etc/kubernetes/manifests";
    let Some(lab) = kube::lab_for_upgrades() else { return };
    let (mut cp1, mut cp2) = (lab.node("cp1"), lab.node("cp2"));
    let Some(releases) = Releases::archives(&[&cp1, &cp2]) else { return };
    let project = at_older(FROM_ARCHIVES, &releases, &[&cp1, &cp2]);
    let _balancer = Balancer::start(&[&cp1, &cp2]);
    [&mut cp1, &mut cp2].into_iter().for_each(Node::start);
    [&cp1, &cp2].into_iter().for_each(wait_until_healthy);
    assert_eq!(
        cp1.sh("readlink /proc/$(systemctl show -p MainPID --value containerd)/exe"),
        "/opt/containerd/bin/containerd"
    );
    let pod = start_pod(&cp1, "cp2");
    offer(&project, VERSION, &[&cp1, &cp2]);
    let begin = |node: &Node, component: &str| {
        node.sh(&format!("systemd-run --collect --unit update {UPDATE}"));
        wait_within(LIMIT, &format!("kubeadm to replace {component}"), || {
            let is_new = node.run(&format!("grep -q :v{VERSION} {MANIFESTS}/{component}.yaml")).success();
            is_new.then_some(()).ok_or_else(|| node.journal("-u update"))
        });
    };

    // The machine dies with its API server upgraded, and between kubeadm's two moves of the next manifest.
    begin(&cp1, "kube-apiserver");
    cp1.kill();
    assert!(cp1.read(&format!("{MANIFESTS}/kube-scheduler.yaml")).contains(OLDER));
    cp1.remove(&format!("{MANIFESTS}/kube-controller-manager.yaml"));
    cp1.write("/var/lib/kubelet/config.yaml", "", 0o644);
    cp1.start();
    wait_until_healthy(&cp1);
    assert_runs(&cp1, VERSION, &["cp1"]);
    assert_runs(&cp1, OLDER, &["cp2"]);

    begin(&cp2, "kube-apiserver");
    cp2.sh("systemctl kill -s KILL update");
    cp2.wait_for("{ swc-boot status; true; } | grep interrupted");
    assert!(update(&cp2).contains("[upgrade/preflight]"));
    wait_until_healthy(&cp2);
    assert_runs(&cp1, VERSION, &["cp1", "cp2"]);
    assert_eq!(container(&cp1), pod);
    let proxy = get(&cp1, "-n kube-system daemonset kube-proxy");
    assert!(proxy["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap().ends_with(VERSION));
    kube::assert_healthy(&cp1, &[&cp1, &cp2]);
    for node in [&cp1, &cp2] {
        assert_eq!(node.sh("swc-boot verify; ls -d /var/lib/swc/kubeadm-*"), "/var/lib/swc/kubeadm-version");
    }
}

const LIMIT: Duration = Duration::from_secs(900);

fn at_older(manifest: &str, releases: &Releases, nodes: &[&Node]) -> Project {
    let project = project!(manifest.replace("OLDER", OLDER).replace("SITE", &releases.server.url("")));
    project.swc_gen(&["lock"]).ok();
    compile(&project);
    nodes.iter().for_each(|node| provision(node, &project, &format!("nodes/{}", node.name())));
    project
}

/// Gives each node its bundle of `version`, for `UPDATE`.
fn offer(project: &Project, version: &str, nodes: &[&Node]) {
    project.replace("cluster.yaml", OLDER, version).swc_gen(&["lock"]).ok();
    compile(project);
    for node in nodes {
        node.write("/root/next.tar.gz", project.bytes(&format!("out/nodes/{}/bundle.tar.gz", node.name())), 0o600);
    }
}

/// Gives what the executor said. It takes longer than the harness lets one command run.
fn update(node: &Node) -> String {
    node.sh(&format!("rm -f /root/ended; ({UPDATE}; echo $? >/root/ended) >/root/said 2>&1 </dev/null &"));
    wait_within(LIMIT, "the update to end", || {
        node.exists("/root/ended").then_some(()).ok_or_else(|| node.read("/root/said"))
    });
    let said = node.read("/root/said");
    assert_eq!(node.sh("cat /root/ended"), "0", "{said}");
    said
}

fn wait_until_healthy(node: &Node) {
    wait_within(LIMIT, &format!("{} to be healthy", node.name()), || {
        let status = node.run("swc-boot status --healthy");
        assert!(!status.output().contains(": failed"), "{}\n{}", status.output(), node.journal("-u 'swc-*'"));
        if status.success() { Ok(()) } else { Err(status.output()) }
    });
}

/// The kubelets of these nodes, and those of their pods that kubeadm wrote.
fn assert_runs(control_plane: &Node, version: &str, nodes: &[&str]) {
    for name in nodes {
        let node = get(control_plane, &format!("node {name}"));
        assert_eq!(node["status"]["nodeInfo"]["kubeletVersion"], format!("v{version}"), "{name}");
        let selectors = format!("-l 'tier=control-plane,component!=etcd' --field-selector spec.nodeName={name}");
        wait_until(&format!("the control plane of {name} to run {version}"), || {
            let pods = get(control_plane, &format!("-n kube-system pods {selectors}"))["items"].take();
            let is_right = |pod: &&Value| {
                let status = &pod["status"]["containerStatuses"][0];
                status["ready"] == true && status["image"].as_str().unwrap().ends_with(version)
            };
            pods.as_array().unwrap().iter().filter(is_right).count() == if name.starts_with("cp") { 3 } else { 0 }
        });
    }
}

fn start_pod(control_plane: &Node, node: &str) -> Value {
    let place = json!({"spec": {"nodeName": node}});
    let run = format!("run witness --restart Never --image {} --overrides '{place}' -- sleep inf", kube::POD_IMAGE);
    wait_until("the pod to be accepted", || kube::kubectl(control_plane, &run).success());
    wait_until("the pod to run", || container(control_plane)[1]["running"].is_object());
    container(control_plane)
}

/// The pod is never restarted, so these stay the same only if it has run all the time.
fn container(control_plane: &Node) -> Value {
    let status = &get(control_plane, "pod witness")["status"]["containerStatuses"][0];
    json!([status["containerID"], status["state"]])
}
