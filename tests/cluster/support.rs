//! Compiling a manifest, and booting its bundles.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use swc_lab::{Carrier, HOST, Lab, Node, Project, executor, kube, project, wait_within};

/// A manifest for the lab's image. `rest` continues the map `kubernetes`.
pub fn manifest(rest: &str) -> String {
    format!(
        "apiVersion: swc/v1\nname: lab\nkubernetes:\n  distribution: kubeadm\n  version: {}\n  install: image\n{rest}",
        kube::VERSION
    )
}

/// Makes the secrets, and the bundles in `out`.
#[track_caller]
pub fn compiled(manifest: &str) -> Project {
    let project = project!();
    compile(project.write("cluster.yaml", manifest));
    project
}

#[track_caller]
pub fn compile(project: &Project) {
    project.swc_gen(&["secrets", "cluster.yaml"]).ok();
    project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).ok();
}

/// The lab's next machine, with the bundle of the node `name`.
pub fn machine(lab: &Lab, project: &Project, name: &str) -> Node {
    let node = lab.node(name);
    provision(&node, project, &format!("nodes/{name}"));
    node
}

pub fn provision(node: &Node, project: &Project, folder: &str) {
    node.install_executor(executor!());
    node.provision(Carrier::CloudInit, project.path(&format!("out/{folder}")));
}

/// Waits until every task of each node is done, and finds no fault on any.
#[track_caller]
pub fn assert_finished(nodes: &[&Node]) {
    for node in nodes {
        wait_done(node);
        node.settle();
        node.assert_no_faults();
    }
}

#[track_caller]
pub fn wait_done(node: &Node) {
    wait_within(Duration::from_secs(900), &format!("kubeadm to finish on {}", node.name()), || {
        let is_done = node.run("systemctl -q is-active swc-kubeadm.service").success();
        is_done.then_some(()).ok_or_else(|| node.run("swc-boot status").output())
    });
}

#[track_caller]
pub fn get(control_plane: &Node, what: &str) -> Value {
    let text = swc_lab::wait_for("the API to answer", || {
        let ran = kube::kubectl(control_plane, &format!("get {what} -o json"));
        if ran.success() { Ok(ran.stdout) } else { Err(ran.to_string()) }
    });
    serde_json::from_str(&text).unwrap()
}

/// A load balancer for the API on the test's own address. It stays with one server until that refuses.
pub struct Balancer {
    stopped: Arc<AtomicBool>,
}

impl Balancer {
    pub fn start(servers: &[&Node]) -> Self {
        let mut servers: Vec<SocketAddr> = servers.iter().map(|node| (node.address(), 6443).into()).collect();
        let listener = TcpListener::bind((HOST, 6443)).unwrap();
        let stopped = Arc::new(AtomicBool::new(false));
        let is_stopped = stopped.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !is_stopped.load(Ordering::Relaxed)) {
                let connect =
                    |(at, address)| Some((at, TcpStream::connect_timeout(address, Duration::from_secs(1)).ok()?));
                let Some((at, server)) = servers.iter().enumerate().find_map(connect) else { continue };
                servers.rotate_left(at);
                relay(&client, &server);
                relay(&server, &client);
            }
        });
        Self { stopped }
    }
}

fn relay(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Both).ok();
    });
}

impl Drop for Balancer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        TcpStream::connect((HOST, 6443)).ok();
    }
}
