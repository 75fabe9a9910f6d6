//! The part of `cargo xtask bench` that boots: how long a node takes, beside the same work done by hand.
//!
//! No time fails a test. Each starts on machines that have booted, and ends when they are seen to work.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, thread};

use swc_lab::{HEAD, HOST, Lab, Node, Project, Response, Server, kube, sha256};

/// What the slow server takes for each file.
const DELAY: Duration = Duration::from_secs(2);
const LIMIT: Duration = Duration::from_secs(600);
const START: &str = "tar -xf /root/bundle.tar.gz -C / --no-overwrite-dir && systemctl daemon-reload && \
                     systemctl start --no-block swc-node-bootstrap";
const SERVICE: &str = "[Service]\nExecStart=/opt/bin/tool-0\n[Install]\nWantedBy=multi-user.target\n";

/// The folder of `swc-gen` and `swc-boot`, or none for work by hand.
type Way = Option<PathBuf>;

/// Prints one row. Each way gets a thread, since a lab keeps the thread that made it.
fn compare(work: &str, measure: fn(&Way) -> Option<[f64; 2]>) {
    let folder = |name| Some(env::var_os(name).expect("run this with `cargo xtask bench waits`").into());
    let mut cells = Vec::new();
    for way in [None, folder("SWC_BENCH_LAST"), folder("SWC_BENCH_TODAY")] {
        let Some(times) = thread::spawn(move || measure(&way)).join().unwrap() else { return };
        cells.push(times);
    }
    let [[by_hand, _], [last, _], [today, healthy]] = cells[..] else { unreachable!() };
    println!("\n| Seconds | By hand | Last release | Today | Today, until `swc-boot` says healthy |");
    println!("| {work} | {by_hand:.1} | {last:.1} | {today:.1} | {healthy:.1} |");
}

fn give_bundles(programs: &std::path::Path, manifest: &str, nodes: &[&Node]) {
    let project = Project::new(programs.join("swc-gen"));
    project.write("cluster.yaml", manifest).swc_gen(&["secrets", "cluster.yaml"]).ok();
    project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).ok();
    for node in nodes {
        node.install_executor(programs.join("swc-boot"));
        node.write("/root/bundle.tar.gz", project.bytes(&format!("out/nodes/{}/bundle.tar.gz", node.name())), 0o600);
    }
}

/// The seconds until `works` succeeds on the first node, and until today's executor finds every node healthy.
fn until(started: Instant, way: &Way, nodes: &[&Node], works: &str) -> [f64; 2] {
    while !nodes[0].run(works).success() {
        assert!(started.elapsed() < LIMIT, "`{works}` never succeeded");
        // Finer than the harness's own waits.
        thread::sleep(started.elapsed() / 50);
    }
    let working = started.elapsed().as_secs_f64();
    if way.as_ref().map(|folder| folder.as_os_str()) == env::var_os("SWC_BENCH_TODAY").as_deref() {
        nodes.iter().for_each(|node| drop(node.sh("swc-boot status --healthy --wait --patience 240")));
    }
    [working, started.elapsed().as_secs_f64()]
}

#[test]
#[ignore = "cargo xtask bench waits"]
fn a_plain_node_with_five_downloads() {
    compare("Five downloads of 2 s each, and a service", |way| {
        let lab = Lab::new()?;
        let server = Server::http((HOST, 8080));
        let (mut downloads, mut by_hand) = (String::new(), "mkdir -p /opt/bin; cd /opt/bin\n".to_owned());
        for name in (0..5).map(|number| format!("tool-{number}")) {
            let body = format!("#!/bin/sh\nexec sleep infinity\n# {name} {}\n", "x".repeat(5 << 20));
            let (url, hash) = (server.url(&format!("/{name}")), sha256(&body));
            server.route(&format!("/{name}"), move |_| {
                thread::sleep(DELAY);
                Response::new(200, &body)
            });
            downloads += &format!("      /opt/bin/{name}: {{url: '{url}', sha256: '{hash}', mode: '0755'}}\n");
            by_hand += &format!("curl -fsSO {url}; echo '{hash}  {name}' | sha256sum -c; chmod +x {name}\n");
        }
        let mut node = lab.node("n");
        match way {
            Some(programs) => {
                let units = format!("    units: {{tool.service: {{content: {SERVICE:?}}}}}\n");
                give_bundles(programs, &format!("{HEAD}nodes:\n  n:\n{units}    downloads:\n{downloads}"), &[&node]);
            }
            None => node.write("/etc/systemd/system/tool.service", SERVICE, 0o644),
        }
        node.boot();
        let started = Instant::now();
        node.sh(&if way.is_some() { START.into() } else { by_hand + "systemctl enable --now tool" });
        Some(until(started, way, &[&node], "systemctl is-active tool && test -x /opt/bin/tool-4"))
    });
}

#[test]
#[ignore = "cargo xtask bench waits"]
fn two_kubeadm_nodes() {
    const READY: &str = "test $(kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes | grep -cw Ready) = 2";
    compare("A kubeadm control plane and a worker, until both are Ready", |way| {
        let lab = kube::lab()?;
        let (mut cp, mut worker) = (lab.node("cp"), lab.node("worker"));
        let manifest = format!(
            "{HEAD}kubernetes: {{distribution: kubeadm, version: {}, install: image}}\n\
             network: {{pods: [10.244.0.0/16], services: [10.96.0.0/16], mesh: routes}}\n\
             nodes:\n  cp: {{role: control-plane, addresses: [192.0.2.10]}}\n  worker: {{addresses: [192.0.2.11]}}\n",
            kube::VERSION
        );
        if let Some(programs) = way {
            give_bundles(programs, &manifest, &[&cp, &worker]);
        } else {
            kube::by_hand::prepare(&mut cp, 0);
            kube::by_hand::prepare(&mut worker, 1);
        }
        cp.boot();
        worker.boot();
        let started = Instant::now();
        if way.is_some() {
            cp.sh(START);
            worker.sh(START);
        } else {
            kube::by_hand::found_and_join(&cp, &worker);
        }
        Some(until(started, way, &[&cp, &worker], READY))
    });
}
