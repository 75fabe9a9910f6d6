//! Booted nodes with the network's units and no Kubernetes, and pods attached by the real CNI plugins.

use std::io::{Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use swc_lab::{Carrier, Lab, Node, Project, executor};

/// Workers of a k0s cluster, which take the system's own CNI plugins. What would wait for its API is masked.
pub const WORKERS: &str = r#"apiVersion: swc/v1
name: demo
secrets: {token: {file: /etc/machine-id}}
kubernetes:
  distribution: k0s
  version: v1.34.3+k0s.0
  install: image
  endpoint: api.example.org:6443
  join: {token: "${{ secrets.token }}"}
defaults:
  units:
    k0sworker.service: {masked: true}
    swc-pod-cni.service: {masked: true}
"#;

/// Runs a conflist's plugins as a container runtime does, and prints the pod's addresses.
const ATTACH: &str = r#"
ip netns add "$pod"
ip -n "$pod" link set lo up
result=null
for index in $(jq '.plugins | keys[]' /etc/cni/net.d/*.conflist); do
    config=$(jq --argjson result "$result" "{cniVersion, name, prevResult: \$result} + .plugins[$index]" /etc/cni/net.d/*.conflist)
    result=$(CNI_COMMAND=ADD CNI_CONTAINERID=$pod CNI_NETNS=/run/netns/$pod CNI_IFNAME=eth0 CNI_PATH=/opt/cni/bin \
        "/opt/cni/bin/$(jq -r .type <<<"$config")" <<<"$config") || { echo "$result" >&2; exit 1; }
done
jq -r '.ips[].address | split("/")[0]' <<<"$result"
"#;

/// The flags for the carrier that these nodes boot from.
pub const CARRIER: &[&str] = &["--emit", "cloud-init"];

/// Starts a node, and leaves the wait to `ready`, so that several boot at once.
pub fn start(lab: &Lab, project: &Project, name: &str) -> Node {
    let mut node = lab.node(name);
    node.install_executor(executor!());
    node.provision(Carrier::Tar, project.path(&format!("out/nodes/{name}")));
    node.start();
    node
}

pub fn ready(node: &Node) {
    node.wait_booted();
    node.wait_for("test -e /var/lib/swc/done");
    node.settle();
    node.assert_no_faults();
}

pub fn update(node: &Node, project: &Project) {
    node.write("/root/next.tar.gz", project.bytes(&format!("out/nodes/{}/bundle.tar.gz", node.name())), 0o600);
    node.sh("swc-boot apply /root/next.tar.gz --update");
    node.settle();
}

/// A network namespace on a node, or the node's own.
pub struct Place<'a> {
    node: &'a Node,
    enter: String,
    pub addresses: Vec<IpAddr>,
}

impl<'a> Place<'a> {
    pub fn host(node: &'a Node) -> Self {
        Self { node, enter: String::new(), addresses: vec![node.address().into(), node.address_v6().into()] }
    }

    /// A pod that answers on port 80.
    pub fn pod(node: &'a Node, name: &str) -> Self {
        let addresses = node.sh(&format!("pod={name}{ATTACH}")).lines().map(|line| line.parse().unwrap()).collect();
        let pod = Self { node, enter: format!("ip netns exec {name} "), addresses };
        node.wait_for(&format!("! {{ ip address; ip -n {name} address; }} | grep tentative"));
        pod.listen(80);
        pod
    }

    /// Answers HTTP requests with the address that they came from.
    pub fn listen(&self, port: u16) {
        self.node.write("/srv/cgi-bin/source", "#!/bin/sh\nprintf '\\r\\n%s' \"$REMOTE_ADDR\"\n", 0o755);
        self.sh(&format!("busybox httpd -p {port} -h /srv"));
    }

    pub fn sh(&self, command: &str) -> String {
        self.node.sh(&format!("{}{command}", self.enter))
    }

    fn curl(&self, address: IpAddr, port: u16, seconds: u32) -> String {
        let url = format!("http://{}/cgi-bin/source", SocketAddr::new(address, port));
        format!("{}curl -fsSg --noproxy '*' --connect-timeout {seconds} {url}", self.enter)
    }

    /// The address from which a listener sees this place connect.
    #[track_caller]
    pub fn source_seen_by(&self, address: IpAddr, port: u16) -> IpAddr {
        let seen = self.node.sh(&self.curl(address, port, 60));
        seen.trim_matches(['[', ']']).parse::<IpAddr>().unwrap().to_canonical()
    }

    /// No answer comes at all: a closed port would refuse.
    #[track_caller]
    pub fn assert_dropped(&self, address: IpAddr, port: u16) {
        self.node.run(&self.curl(address, port, 1)).exits(28);
    }
}

/// Listens on the test's side as `Place::listen` does, until the tests end, and gives the port.
pub fn listen_outside() -> u16 {
    let listener = TcpListener::bind("[::]:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let source = stream.peer_addr().unwrap().ip();
            assert_ne!(stream.read(&mut [0; 4096]).unwrap(), 0);
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{source}").unwrap();
        }
    });
    port
}

#[track_caller]
pub fn assert_open_from_outside(address: impl Into<IpAddr>, port: u16) {
    let target = SocketAddr::new(address.into(), port);
    TcpStream::connect_timeout(&target, Duration::from_secs(60)).unwrap_or_else(|error| panic!("{target}: {error}"));
}

#[track_caller]
pub fn assert_dropped_from_outside(address: impl Into<IpAddr>, port: u16) {
    let target = SocketAddr::new(address.into(), port);
    let outcome = TcpStream::connect_timeout(&target, Duration::from_secs(1)).map_err(|error| error.kind());
    assert_eq!(outcome.err(), Some(std::io::ErrorKind::TimedOut), "{target}");
}
