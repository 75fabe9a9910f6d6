//! What `diff` tells the operator to do, and which units it says will restart.

use serde_json::{Value, json};
use swc_lab::{Carrier, HOST, Lab, Project, Server, assert_none, executor, sha256};

use crate::diff::{diff, edited};
use crate::{manifest, run};

fn last_action(project: &Project, old: &str) -> Value {
    let ran = run(project, &format!("diff {old} cluster.yaml --format json"));
    let whole: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
    whole["actions"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn each_kind_of_change_has_its_action() {
    let node = "delivery: {baseUrl: 'https://example.org/a'}\nnodes:\n  a:\n    packages: [jq, git]\n    \
                sysctls: {vm.swappiness: 1, vm.dirty_ratio: 5}\n    kernelModules: [dummy, tun]\n    \
                files: {/etc/motd: {content: hello}, /etc/modprobe.d/a.conf: {content: blacklist floppy}}\n";
    let differs = |(old, new, wanted): (&str, &str, &str)| {
        let found = last_action(&edited(node, &[(old, new)]), "old.yaml");
        (found["action"] != wanted).then(|| format!("{old} to {new}: {found}"))
    };
    let cases = [
        ("hello", "hello", "nothing"),
        ("org/a", "org/b", "nothing"),
        ("hello", "welcome", "update"),
        ("swappiness: 1", "swappiness: 2", "update"),
        (", vm.dirty_ratio: 5", "", "update-and-reboot"),
        ("dummy, ", "", "update-and-reboot"),
        ("floppy", "pcspkr", "update-and-reboot"),
        (", git", "", "replace"),
        ("name: demo", "name: other", "replace"),
    ];
    assert_none(cases.into_iter().filter_map(differs));
}

#[test]
fn the_settings_of_a_site_have_their_actions() {
    let differs = |(old, new, wanted): (&str, &str, &str)| {
        let project = swc_lab::project!();
        project.copy_from("examples/on-premises").write("old.yaml", project.read("cluster.yaml"));
        let text = project.read("cluster.yaml");
        // An empty `new` drops the key, with all that is indented below it.
        let start = text.find(old).unwrap();
        let indent = old.len() - old.trim_start().len();
        let below =
            text[start..].split_inclusive('\n').skip(1).take_while(|line| line.starts_with(&" ".repeat(indent + 1)));
        let whole = text[start..].split_inclusive('\n').take(1 + below.count()).collect::<String>();
        project.replace("cluster.yaml", if new.is_empty() { &whole } else { old }, new);
        let ran = run(&project, "diff old.yaml cluster.yaml --format json");
        let found: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
        (found["actions"][0]["action"] != wanted).then(|| format!("{old} to {new}: {}", diff(&project)))
    };
    let cases = [
        ("Europe/Berlin", "UTC", "update"),
        ("  timezone:", "", "update"),
        ("ntp: [192.0.2.1]", "ntp: [192.0.2.2]", "update"),
        ("  ntp:", "", "update"),
        ("  hosts:", "", "update"),
        ("  trust:", "", "update"),
        ("  registries:", "", "update"),
        ("    api:", "", "update"),
        ("mode: kubernetes", "mode: cluster-pool", "update"),
        ("version: 3.19.0", "version: 3.19.1", "update"),
        ("  manifests:", "", "kubectl"),
        ("intel_iommu=on", "iommu=pt", "update-and-reboot"),
        ("  kernelArguments:", "", "update-and-reboot"),
        ("id: 30", "id: 31", "replace"),
        ("address: 192.0.2.5", "address: 192.0.2.6", "replace"),
        ("[api.site.example.org]", "[api.example.org]", "replace"),
        ("  install: image", "  install: image\n  cloudProvider: external", "replace"),
    ];
    assert_none(cases.into_iter().filter_map(differs));
}

#[test]
fn labels_and_taints_take_kubectl() {
    for distribution in ["kubeadm, version: 1.34.3", "k3s, version: 1.34.3+k3s1", "k0s, version: 1.34.3+k0s.0"] {
        let cluster = format!(
            "kubernetes: {{distribution: {distribution}, install: image}}
nodes:\n  cp: {{role: control-plane, addresses: [192.0.2.10]}}\n  w: {{addresses: [192.0.2.11], labels: {{disk: ssd, rack: r1}}}}\n"
        );
        let project = edited(&cluster, &[("disk: ssd, rack: r1}", "disk: nvme}, taints: {gpu: 'yes:NoSchedule'}")]);
        let commands = [
            "kubectl label node w rack-",
            "kubectl label node w 'disk=nvme' --overwrite",
            "kubectl taint node w 'gpu=yes:NoSchedule' --overwrite",
        ];
        let action = last_action(&project, "old.yaml");
        assert_eq!(
            [&action["action"], &action["kubectl"]],
            [&json!("kubectl"), &json!(commands)],
            "{}",
            diff(&project)
        );
        project.replace("cluster.yaml", "labels:", "files: {/etc/motd: {content: a}}, labels:");
        assert!(diff(&project).contains("To do\n  w: update, then kubectl"), "{}", diff(&project));
    }
}

#[test]
fn a_new_token_takes_an_update_and_a_new_ca_a_new_machine() {
    let project = manifest(
        "kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}
nodes: {cp: {role: control-plane, addresses: [192.0.2.10]}}\n",
    );
    project.sh("swc-gen secrets; swc-gen golden golden; swc-gen secrets --rotate worker-token").ok();
    assert_eq!(last_action(&project, "golden")["action"], "update");
    project.sh("rm -r secrets cluster.lock; swc-gen secrets").ok();
    assert_eq!(last_action(&project, "golden")["action"], "replace");
}

const SERVICES: &str = r#"secrets: {key: {build: true}}
nodes:
  a:
    sysctls: {net.ipv4.ip_forward: 0}
    downloads: {/opt/tool/run: {url: 'http://192.0.2.1:8080/one', sha256: HASH, mode: '0755'}}
    files:
      /etc/motd: {content: hello}
      /etc/web/main.conf: {content: small}
      /etc/web/extra.conf: {content: more}
      /etc/db.conf: {content: "${{ secrets.key }}", mode: '0600'}
    services:
      web: {command: [sh, -c, sleep infinity, /etc/web]}
      db: {command: [sh, -c, sleep infinity, /etc/db.conf]}
      tool: {command: [/opt/tool/run], environment: {LEVEL: low}}
    units:
      client.service: {content: "[Unit]\nRequires=db.service\n[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n"}
      idle.service: {content: "[Service]\nExecStart=sh -c 'sleep infinity' /etc/web\n"}
"#;

#[test]
fn the_restarts_that_diff_predicts_are_those_that_happen() {
    let Some(lab) = Lab::new() else { return };
    let server = Server::http((HOST, 8080));
    let programs = ["#!/bin/sh\nexec sleep infinity\n", "#!/bin/sh\nexec sleep 99d\n"];
    for (path, text) in [("/one", programs[0]), ("/moved", programs[0]), ("/two", programs[1])] {
        server.file(path, text);
    }
    let [one, two] = programs.map(sha256);
    let project = manifest(&SERVICES.replace("HASH", &one));
    project.write("secrets/demo/key", "first").compile(&[]);
    let mut node = lab.node("a");
    node.install_executor(executor!());
    node.provision(Carrier::CloudInit, project.path("out/nodes/a"));
    node.boot();
    node.sh("swc-boot status --healthy --wait");
    for (file, old, new, wanted) in [
        ("cluster.yaml", "hello", "welcome", ""),
        ("cluster.yaml", "small", "large", "web"),
        ("cluster.yaml", "      /etc/web/extra.conf: {content: more}\n", "", "web"),
        ("secrets/demo/key", "first", "second", "client db"),
        ("cluster.yaml", "'0600'", "'0640'", "client db"),
        ("cluster.yaml", "low", "high", "tool"),
        ("cluster.yaml", "8080/one", "8080/moved", ""),
        ("cluster.yaml", &format!("moved', sha256: {one}"), &format!("two', sha256: {two}"), "tool"),
        ("cluster.yaml", "ip_forward: 0", "ip_forward: 1", "systemd-sysctl"),
        ("cluster.yaml", "    services:\n", "    services:\n      new: {command: [sleep, infinity]}\n", ""),
    ] {
        run(&project, "golden golden").ok();
        project.replace(file, old, new).compile(&[]);
        node.write("/root/next.tar.gz", project.bytes("out/nodes/a/bundle.tar.gz"), 0o600);
        let action = last_action(&project, "golden");
        let restarted = node.assert_restarts(&action, || drop(node.sh("swc-boot apply --update /root/next.tar.gz")));
        let wanted: Vec<String> = wanted.split_whitespace().map(|name| format!("{name}.service")).collect();
        assert_eq!([json!(restarted), action["restarts"].clone()], [json!(wanted), json!(wanted)], "{old} to {new}");
    }
}
