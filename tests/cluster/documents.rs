//! What kubeadm and containerd are given, read by the real programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};
use swc_lab::{Project, Run, executor, kube, need, project};

use crate::support::{compile, compiled, manifest};

const RAW_SETTINGS: &str = r#"  endpoint: "[2001:db8::10]:8443"
network: {pods: ["fd00:244::/56", 10.244.0.0/16], services: [ula, 10.96.0.0/16], mesh: none, nodeLocalDns: 169.254.20.10}
defaults:
  labels: {example.org/zone: 1.30}
  kubelet: {maxPods: 60}
  kubeadm:
    ClusterConfiguration:
      imageRepository: mirror.example.org/k8s
      apiServer: {certSANs: [api.example.org], extraArgs: {audit-log-maxage: 30}}
      controllerManager: {extraArgs: [{name: bind-address, value: "::"}]}
    JoinConfiguration:
      nodeRegistration: {kubeletExtraArgs: {v: 2}}
    KubeProxyConfiguration: {mode: ipvs}
  containerd:
    root: "/data/\"quoted\" name"
    plugins: {io.containerd.grpc.v1.cri: {registry: {config_path: /etc/containerd/certs.d}}}
nodes:
  cp-1: {role: control-plane, addresses: [192.0.2.10, "2001:db8::10"], schedulable: true}
  worker-1: {addresses: [192.0.2.11, "2001:db8::11"], os: flatcar, taints: {example.org/a: NoExecute}}
"#;

/// The node's root, with every hole filled in.
fn root(project: &Project, node: &str) -> PathBuf {
    let root = project.path(&format!("roots/{node}"));
    fs::create_dir_all(&root).unwrap();
    let bundle = project.path(&format!("out/nodes/{node}/bundle.tar.gz"));
    Command::new(executor!()).arg("apply").arg(bundle).arg("--root").arg(&root).run().ok();
    root
}

fn documents(root: &Path, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(root.join("etc/swc/node").join(name)).unwrap();
    serde_yaml::Deserializer::from_str(&text).map(|document| Value::deserialize(document).unwrap()).collect()
}

/// Gives how many files were validated.
fn validate_all(kubeadm: &Path, project: &Project) -> usize {
    let nodes = fs::read_dir(project.path("out/nodes")).unwrap().map(|entry| entry.unwrap().file_name());
    let roots = nodes.map(|name| root(project, name.to_str().unwrap()));
    let files =
        roots.flat_map(|root| ["init", "join"].map(|kind| root.join(format!("etc/swc/node/kubeadm-{kind}.yaml"))));
    let validate = |file: &PathBuf| {
        let ran = Command::new(kubeadm).args(["config", "validate", "--config"]).arg(file).run();
        assert!(ran.success() && !ran.stderr.contains("unknown field"), "{ran}");
    };
    files.filter(|file| file.exists()).inspect(validate).count()
}

#[test]
fn kube_vips_pod_is_valid_and_takes_the_kubeconfig_that_the_node_has() {
    let Some(api) = swc_lab::ApiServer::new((swc_lab::LOOPBACK, 0)) else { return };
    let project = project!();
    project.copy_from("examples/on-premises").replace("cluster.yaml", "os: debian", "os: flatcar").golden(&[]).ok();
    let pod = project.path("golden/nodes/cp-1/etc/kubernetes/manifests/kube-vip.yaml");
    api.kubectl(&["-n", "kube-system", "create", "serviceaccount", "default"]).ok();
    api.kubectl(&["create", "--dry-run=server", "--validate=strict", "-f", pod.to_str().unwrap()]).ok();
    let links = |node: &str| {
        let script = project.read(&format!("golden/nodes/{node}/etc/swc/node/kubeadm.sh"));
        ["super-admin", "admin"]
            .map(|name| script.contains(&format!("ln -sf {name}.conf /etc/kubernetes/kube-vip.conf")))
    };
    assert_eq!(["cp-1", "cp-2", "worker-1"].map(links), [[true, true], [false, true], [false, false]]);
}

#[test]
fn kubeadm_accepts_every_document() {
    let Some(kubeadm) = kube::programs().map(|folder| folder.join("kubeadm")) else { return };
    for (example, files) in [("kubeadm-wireguard", 3), ("kubeadm-dual-stack", 7)] {
        let project = project!();
        project.copy_from(&format!("examples/{example}"));
        fs::remove_file(project.path("cluster.lock")).ok();
        fs::remove_dir_all(project.path("secrets")).ok();
        // Their hosts are examples, from which nothing can be fetched.
        let text = project.read("cluster.yaml").replace("install: packages", "install: image");
        compile(project.write("cluster.yaml", text.replace("executor: download", "executor: image")));
        assert_eq!(validate_all(&kubeadm, &project), files, "{example}");
    }
    assert_eq!(validate_all(&kubeadm, &compiled(&manifest(RAW_SETTINGS))), 2);
}

#[test]
fn the_kubeadms_on_both_sides_of_the_change_of_api_accept_theirs() {
    for (version, api) in [("1.30.3", "v1beta3"), ("1.31.4", "v1beta4")] {
        let Some(kubeadm) = need::conda("kubeadm", &format!("kubernetes-node={version}")) else { return };
        let project = compiled(&manifest(RAW_SETTINGS).replace(kube::VERSION, version));
        assert_eq!(validate_all(&kubeadm, &project), 2);
        let init = documents(&project.path("roots/cp-1"), "kubeadm-init.yaml");
        assert_eq!(init[0]["apiVersion"], format!("kubeadm.k8s.io/{api}"));
    }
}

#[test]
fn raw_settings_join_the_generated_ones() {
    let project = compiled(&manifest(RAW_SETTINGS));
    let (plane, worker) = (root(&project, "cp-1"), root(&project, "worker-1"));
    let [init, cluster, kubelet, proxy] = &documents(&plane, "kubeadm-init.yaml")[..] else { panic!("four documents") };
    assert_eq!(init["localAPIEndpoint"], json!({"advertiseAddress": "2001:db8::10", "bindPort": 8443}));
    assert_eq!(init["nodeRegistration"]["taints"], json!([]));
    let arguments = json!([{"name": "allocate-node-cidrs", "value": "false"}, {"name": "bind-address", "value": "::"}]);
    assert_eq!(cluster["controllerManager"]["extraArgs"], arguments);
    assert_eq!(cluster["apiServer"]["extraArgs"], json!([{"name": "audit-log-maxage", "value": "30"}]));
    assert!(kubelet["maxPods"].is_null(), "the founder's own settings would reach every node");
    assert_eq!(proxy["mode"], "ipvs");

    let join = &documents(&worker, "kubeadm-join.yaml")[0];
    let arguments = json!([
        {"name": "node-ip", "value": "2001:db8::11,192.0.2.11"},
        {"name": "node-labels", "value": "example.org/zone=1.30,socialweb.computer/node-local-dns=true"},
        {"name": "v", "value": "2"},
    ]);
    assert_eq!(join["nodeRegistration"]["kubeletExtraArgs"], arguments);
    let patch = &documents(&worker, "kubeadm-patches/kubeletconfiguration+merge.json")[0];
    assert_eq!((&patch["maxPods"], &patch["clusterDNS"]), (&json!(60), &json!(["169.254.20.10"])));
    assert!(patch["volumePluginDir"].as_str().unwrap().starts_with("/opt/"));
}

#[test]
fn containerd_reads_its_settings_and_keeps_the_image_that_kubeadm_pulls() {
    let Some(lab) = kube::lab() else { return };
    let project = compiled(&manifest(RAW_SETTINGS));
    let node = lab.node("cp-1");
    node.unpack(project.bytes("out/nodes/cp-1/bundle.tar.gz"));
    let images = format!(
        "kubeadm config images list --kubernetes-version {} --image-repository mirror.example.org/k8s",
        kube::VERSION
    );
    let pause = node.offline(&format!("{images} | grep /pause:")).ok();
    let settings = node.offline("containerd config dump").exits(0);
    let settings = settings.says(&format!("sandbox_image = {:?}", pause.trim())).says("SystemdCgroup = true");
    settings.says(r#"root = "/data/\"quoted\" name""#).says(r#"config_path = "/etc/containerd/certs.d""#);
}

#[test]
fn once_the_cluster_is_founded_no_node_can_found_another() {
    let nodes = "nodes:\n  a: {role: control-plane, init: true, addresses: [192.0.2.10]}\n";
    let project = compiled(&manifest(&format!("  endpoint: api.example.org\n{nodes}")));
    let script = |project: &Project| fs::read_to_string(root(project, "a").join("etc/swc/node/kubeadm.sh")).unwrap();
    assert!(script(&project).contains("kubeadm init"));
    fs::remove_dir_all(project.path("roots")).unwrap();
    compile(project.replace("cluster.yaml", "  endpoint", "  founded: true\n  endpoint"));
    let script = script(&project);
    assert!(!script.contains("kubeadm init") && script.contains("kubeadm join"), "{script}");
    assert!(documents(&project.path("roots/a"), "kubeadm-join.yaml")[0]["controlPlane"].is_object());
}

#[test]
fn a_founder_with_every_ca_fits_the_smallest_user_data() {
    let rest = "  endpoint: api.example.org
delivery: {executor: image}
network: {mesh: wireguard}
defaults: {platform: aws, role: control-plane, firewall: {inbound: drop}}
nodes:
  a: {addresses: [192.0.2.10], init: true}
  b: {addresses: [192.0.2.11]}
  c: {addresses: [192.0.2.12]}
";
    let project = project!();
    project.write("cluster.yaml", manifest(rest)).swc_gen(&["check", "cluster.yaml", "--deny-warnings"]).ok();
    compile(&project);
    let size = project.bytes("out/nodes/a/user-data").len();
    println!("the founder's user-data has {size} bytes");
    assert!(size <= 16_384);
}
