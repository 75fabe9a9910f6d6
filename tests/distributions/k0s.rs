//! k0s clusters, booted against the stand-in and a real API server.

use std::process::Command;

use serde_json::{Value, json};
use swc_lab::{ApiServer, Ca, Carrier, HOST, Lab, Run};

use crate::support::{K0S, balance, boot, compile, manifest, told};

#[test]
fn the_example_boots_with_its_role_labels() {
    let Some(lab) = Lab::new() else { return };
    let project = swc_lab::project!();
    project.copy_from("examples/k0s-roles");
    compile(&project);
    let [mut controller, mut worker] = ["controller", "worker"].map(|name| lab.node(name));
    boot(&mut worker, "k0s", &project, "nodes/box-2", Carrier::Ignition);
    boot(&mut controller, "k0s", &project, "nodes/box-1", Carrier::Ignition);
    let first = told(&controller, "k0s");
    assert_eq!(first["origin"], "founded");
    assert_eq!([&first["flags"]["enable-worker"], &first["flags"]["no-taints"]], [&json!(["true"]); 2]);
    let key = "kots.io/embedded-cluster-role";
    let labels =
        format!("{key}=total-2,{key}-0=GPU-node-large,{key}-1=storage,example.org/gpu=true,example.org/storage=true");
    assert_eq!(told(&worker, "k0s")["flags"]["labels"], json!([labels]));
}

#[test]
fn controllers_join_and_a_rebuilt_founder_does_too() {
    let Some(lab) = Lab::new() else { return };
    let nodes = "  endpoint: 192.0.2.1:6443
pools: {controllers: {role: control-plane}, burst: {elastic: true}}
nodes:
  c-1: {pools: [controllers], addresses: [192.0.2.10], init: true}
  c-2: {pools: [controllers], addresses: [192.0.2.11]}
  c-3: {pools: [controllers], addresses: [192.0.2.20]}
";
    let project = manifest(K0S, nodes);
    compile(&project);
    balance(9443, 9443);
    let [mut founder, mut second] = ["founder", "second"].map(|name| lab.node(name));
    boot(&mut second, "k0s", &project, "nodes/c-2", Carrier::CloudInit);
    boot(&mut founder, "k0s", &project, "nodes/c-1", Carrier::Tar);
    assert_eq!(told(&founder, "k0s")["origin"], "founded");
    let joined = told(&second, "k0s");
    assert_eq!((&joined["origin"], &joined["flags"]["enable-worker"]), (&json!("joined"), &Value::Null));
    founder.wipe();
    boot(&mut founder, "k0s", &project, "nodes/c-1", Carrier::Tar);
    assert_eq!(told(&founder, "k0s")["origin"], "joined");
}

#[test]
fn a_worker_joins_through_port_443_with_or_without_balancing_on_workers() {
    let Some(lab) = Lab::new() else { return };
    balance(443, 6443);
    let [mut controller, mut worker] = ["controller", "worker"].map(|name| lab.node(name));
    for spec in ["{}", "{network: {nodeLocalLoadBalancing: {enabled: true}}}"] {
        let nodes = format!(
            "c: {{role: control-plane, addresses: [192.0.2.10], k0s: {{spec: {spec}}}}}, w: {{addresses: [192.0.2.11]}}"
        );
        let project = manifest(K0S, &format!("  endpoint: 192.0.2.1:443\nnodes: {{{nodes}}}\n"));
        compile(&project);
        boot(&mut controller, "k0s", &project, "nodes/c", Carrier::Tar);
        told(&controller, "k0s");
        boot(&mut worker, "k0s", &project, "nodes/w", Carrier::Tar);
        told(&worker, "k0s");
        controller.wipe();
        worker.wipe();
    }
}

#[test]
fn a_decoded_token_authenticates_to_an_api_server_that_holds_the_secret() {
    let Some(lab) = Lab::new() else { return };
    let nodes = "  endpoint: 192.0.2.1:6443
pools: {burst: {elastic: true, kubelet: {maxPods: 60}}}
nodes: {c-1: {role: control-plane, addresses: [192.0.2.10]}}
";
    let project = manifest(K0S, nodes);
    compile(&project);
    let ca = Ca { certificate: project.read("secrets/demo/ca.crt"), key: project.read("secrets/demo/ca.key") };
    let Some(api) = ApiServer::with_ca((HOST, 6443), ca) else { return };
    let [mut controller, mut worker] = ["controller", "worker"].map(|name| lab.node(name));
    boot(&mut controller, "k0s", &project, "nodes/c-1", Carrier::Tar);
    told(&controller, "k0s");
    api.apply(&controller.read("/var/lib/k0s/manifests/swc-join/tokens.yaml"));

    boot(&mut worker, "k0s", &project, "pools/burst", Carrier::Tar);
    let joined = told(&worker, "k0s");
    let kubelet = "--hostname-override=unnamed --node-ip=192.0.2.11 --config-dir=/etc/k0s/kubelet.conf.d";
    assert_eq!(
        (&joined["flags"]["kubelet-extra-args"], &joined["kubelet"][0]["maxPods"]),
        (&json!([kubelet]), &json!(60))
    );
    let kubeconfig = worker.sh("base64 -d /etc/swc/node/token | gunzip");
    let who_am_i = |kubeconfig: &str| {
        project.write("kubeconfig", kubeconfig);
        let mut kubectl = Command::new(api.kubectl_path());
        kubectl.env("HOME", project.root()).env("KUBECONFIG", project.path("kubeconfig")).args(["auth", "whoami"]).run()
    };
    who_am_i(&kubeconfig).exits(0).says("system:bootstrap:worker").says("system:bootstrappers");
    // A controller's token opens k0s's own API, and not this one.
    let [of_worker, of_controller] =
        ["worker", "controller"].map(|role| project.read(&format!("secrets/demo/{role}-token")));
    who_am_i(&kubeconfig.replace(&format!("worker.{of_worker}"), &format!("contrl.{of_controller}")))
        .exits(1)
        .says("Unauthorized");
}

#[test]
fn an_update_replaces_the_secret_of_a_revoked_token() {
    let rest =
        "  endpoint: api.example.org\n  founded: true\nnodes: {c-1: {role: control-plane, addresses: [192.0.2.10]}}\n";
    let project = manifest(K0S, rest);
    std::fs::create_dir(project.path("root")).unwrap();
    let apply = || {
        compile(&project);
        let arguments = ["apply", "out/nodes/c-1/bundle.tar.gz", "--root", "root", "--update"];
        Command::new(swc_lab::executor!()).current_dir(project.root()).args(arguments).run().ok();
        (project.read("secrets/demo/worker-token"), project.read("root/var/lib/k0s/manifests/swc-join/tokens.yaml"))
    };
    let (old, secrets) = apply();
    assert!(secrets.contains(&old));
    std::fs::remove_file(project.path("secrets/demo/worker-token")).unwrap();
    let (new, secrets) = apply();
    assert!(secrets.contains(&new) && !secrets.contains(&old));
}
