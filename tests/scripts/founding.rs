//! A founder's choice between founding and joining.

use std::process::Command;

use swc_lab::{Ca, LOOPBACK, Project, Run, Server, free_port, project, write_file};

use crate::{AWKWARD, compile, unpack, yaml};

fn founder() -> Project {
    founder_of("k3s, version: v1.34.3+k3s1", &format!("k3s: {{data-dir: {}}}", yaml(AWKWARD)))
}

fn founder_of(release: &str, settings: &str) -> Project {
    let manifest = format!(
        "apiVersion: swc/v1
name: shop
kubernetes: {{distribution: {release}, install: image, endpoint: '[2001:db8::1]:443'}}
defaults: {{role: control-plane, {settings}}}
nodes:
  a: {{addresses: [192.0.2.10], init: true}}
  b: {{addresses: [192.0.2.11]}}
  c: {{addresses: [192.0.2.12]}}
"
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
    let curl = "#!/bin/sh\nprintf '%s\\n' \"$@\" >asked\ngrep -qE \"$UP\" asked || exit 7\n";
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

#[test]
fn a_founder_that_cannot_tell_whether_the_cluster_exists_makes_no_choice() {
    let project = founder();
    let script = std::fs::read_to_string(unpack(&project, "nodes/a").join("etc/swc/node/found-or-join.sh")).unwrap();
    let (own, other) = (Ca::new("cluster"), Ca::new("cluster"));
    project.write("ca.crt", &own.certificate);
    let functions = script.lines().filter(|line| !line.starts_with("ca=") && !line.starts_with("join_if_up "));
    let functions = functions.collect::<Vec<_>>().join("\n").replace("/etc/swc/node/found-or-join.env", "choice");
    project.write("script", functions.replace("\n[ -z", "\njoin_if_up $PEER --join\n[ -z"));
    let ask = |port: u16, ca: &str, path: &str| {
        std::fs::remove_file(project.path("choice")).ok();
        let mut sh = Command::new("/bin/sh");
        sh.arg("script").env("PEER", format!("{LOOPBACK}:{port}")).env("ca", ca).env("PATH", path);
        let ran = sh.current_dir(project.root()).run();
        assert!(ran.success() || ran.stderr.contains("cannot tell whether the cluster exists"), "{ran}");
        std::fs::read_to_string(project.path("choice")).unwrap_or_default().replace("FOUND_OR_JOIN=", "")
    };
    let peer = Server::https((LOOPBACK, 0), &own);
    let stranger = Server::https((LOOPBACK, 0), &other);
    let misnamed = Server::https_as((LOOPBACK, 0), &own.server(&["elsewhere"]));
    let path = std::env::var("PATH").unwrap();
    let port = |server: &Server| server.address().port();
    assert_eq!(ask(port(&peer), "ca.crt", &path), "--join\n");
    assert_eq!(ask(free_port(LOOPBACK), "ca.crt", &path), "--cluster-init\n");
    assert_eq!(ask(port(&stranger), "ca.crt", &path), "--cluster-init\n");
    assert_eq!(ask(port(&misnamed), "ca.crt", &path), "");
    assert_eq!(ask(port(&peer), "absent.crt", &path), "");
    assert_eq!(ask(port(&peer), "ca.crt", "/nowhere"), "");

    let early = "#!/bin/sh\necho 'curl: (60) SSL certificate problem: certificate is not yet valid' >&2\nexit 60\n";
    write_file(project.path("bin/curl"), early, 0o755);
    assert_eq!(ask(port(&peer), "ca.crt", project.path("bin").to_str().unwrap()), "");
}

#[test]
fn a_kubeadm_founder_that_cannot_tell_whether_the_cluster_exists_founds_none() {
    let project = founder_of("kubeadm, version: 1.34.3", "");
    let script = std::fs::read_to_string(unpack(&project, "nodes/a").join("etc/swc/node/kubeadm.sh")).unwrap();
    let functions = script.split("# A node that has joined").next().unwrap().replace("/var/lib/swc/", "");
    project.write("script", functions + "if should_found; then echo founds; else echo joins; fi\n");
    let own = Ca::new("cluster");
    project.write("pki/ca.crt", &own.certificate);
    let ask = |url: &str, pki: &str| {
        let variables = [("ENDPOINT", url), ("PEERS", ""), ("PKI", pki)];
        Command::new("sh").arg("script").envs(variables).current_dir(project.root()).run()
    };
    let peer = Server::https((LOOPBACK, 0), &own);
    let stranger = Server::https((LOOPBACK, 0), &Ca::new("cluster"));
    let misnamed = Server::https_as((LOOPBACK, 0), &own.server(&["elsewhere"]));
    assert_eq!(ask(&peer.url(""), "pki").ok(), "joins\n");
    assert_eq!(ask(&stranger.url(""), "pki").ok(), "founds\n");
    assert_eq!(ask(&format!("https://{LOOPBACK}:{}", free_port(LOOPBACK)), "pki").ok(), "founds\n");
    for (server, pki) in [(&misnamed, "pki"), (&peer, "absent")] {
        assert_eq!(ask(&server.url(""), pki).exits(1).says("cannot tell whether the cluster exists").stdout, "");
    }
}
