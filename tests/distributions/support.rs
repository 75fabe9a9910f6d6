//! Small manifests, and machines to boot them on.

use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::time::Duration;
use std::{io, thread};

use serde_json::Value;
use swc_lab::{Carrier, HEAD, HOST, Node, Project, stand_in};

/// Three lines of `kubernetes`, to which `rest` may add.
pub fn manifest(version: &str, rest: &str) -> Project {
    let distribution = if version.contains("k3s") { "k3s" } else { "k0s" };
    let head = format!("kubernetes:\n  distribution: {distribution}\n  version: {version}\n  install: image\n");
    swc_lab::project!(format!("{HEAD}{head}{rest}"))
}

pub const K3S: &str = "v1.34.3+k3s1";
pub const K0S: &str = "v1.34.3+k0s.0";

/// The golden tree of a project.
pub struct Golden(pub Project);

impl Golden {
    pub fn of(project: Project) -> Self {
        project.golden(&[]).ok();
        Self(project)
    }

    pub fn has(&self, member: &str, path: &str) -> bool {
        self.0.path(&format!("golden/{member}{path}")).exists()
    }

    pub fn text(&self, member: &str, path: &str) -> String {
        self.0.read(&format!("golden/{member}{path}"))
    }

    pub fn yaml(&self, member: &str, path: &str) -> Value {
        serde_yaml::from_str(&self.text(member, path)).unwrap()
    }

    pub fn command_line(&self, member: &str, unit: &str) -> String {
        let text = self.text(member, &format!("/etc/systemd/system/{unit}.service"));
        text.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap().to_owned()
    }
}

pub fn compile(project: &Project) {
    project.compile(&["--emit", "tar,cloud-init,ignition"]);
}

/// Gives a blank machine the stand-in `program` and a bundle, and boots it.
pub fn boot(node: &mut Node, program: &str, project: &Project, member: &str, carrier: Carrier) {
    node.install_executor(swc_lab::executor!());
    node.install(stand_in("stand-ins"), &format!("/usr/local/bin/{program}"));
    node.provision(carrier, project.path(&format!("out/{member}")));
    node.boot();
    node.wait_for("test -e /var/lib/swc/received");
}

/// Waits until the stand-in has founded or joined with no unit failing, and gives what it was told.
pub fn told(node: &Node, program: &str) -> Value {
    let text = node.wait_for(&format!("grep . /run/stand-ins/{program}.json"));
    node.assert_no_faults();
    serde_json::from_str(&text).unwrap()
}

/// A load balancer at the test's address, which takes the first of 192.0.2.10 and 192.0.2.11 that listens.
pub fn balance(port: u16, to_port: u16) {
    let listener = TcpListener::bind((HOST, port)).unwrap();
    let connect = move |number| {
        TcpStream::connect_timeout(&(Ipv4Addr::new(192, 0, 2, number), to_port).into(), Duration::from_millis(300)).ok()
    };
    let relay = |mut from: TcpStream, mut to: TcpStream| (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write));
    let serve = move |near: TcpStream| {
        let far = [10, 11].into_iter().find_map(connect)?;
        let back = (far.try_clone().ok()?, near.try_clone().ok()?);
        thread::spawn(move || relay(back.0, back.1));
        Some(relay(near, far))
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|near| drop(thread::spawn(move || serve(near)))));
}
