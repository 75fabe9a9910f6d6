//! A k3s founder's choice between founding and joining.

use std::process::Command;

use swc_lab::{Project, Run, project, write_file};

use crate::{AWKWARD, compile, unpack, yaml};

fn founder() -> Project {
    let manifest = format!(
        "apiVersion: swc/v1
name: shop
kubernetes: {{distribution: k3s, version: v1.34.3+k3s1, install: image, endpoint: '[2001:db8::1]:443'}}
defaults: {{role: control-plane, k3s: {{data-dir: {}}}}}
nodes:
  a: {{addresses: [192.0.2.10], init: true}}
  b: {{addresses: [192.0.2.11]}}
  c: {{addresses: [192.0.2.12]}}
",
        yaml(AWKWARD)
    );
    let project = project!();
    compile(project.write("cluster.yaml", manifest), "cluster.yaml", &[]);
    project
}

#[test]
fn the_first_peer_that_answers_is_joined_wherever_the_ca_lies() {
    let project = founder();
    let script = std::fs::read_to_string(unpack(&project, "nodes/a").join("etc/swc/node/found-or-join.sh")).unwrap();
    project.write("script", script.replace("/etc/swc/node/found-or-join.env", "choice"));
    let curl = "#!/bin/sh\nprintf '%s\\n' \"$@\" >asked\ngrep -qE \"$UP\" asked\n";
    write_file(project.path("bin/curl"), curl, 0o755);
    for (up, flag) in [
        ("nobody", "--cluster-init"),
        ("192.0.2.1[12]", "--server=https://192.0.2.11:6443"),
        ("192.0.2.12", "--server=https://192.0.2.12:6443"),
        ("ping", "--server=https://[2001:db8::1]:443"),
    ] {
        let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
        Command::new("sh").arg("script").env("PATH", path).env("UP", up).current_dir(project.root()).run().ok();
        assert_eq!(project.read("choice"), format!("FOUND_OR_JOIN={flag}\n"));
        assert!(project.read("asked").contains(&format!("--cacert\n{AWKWARD}/server/tls/server-ca.crt\n")));
    }
}
