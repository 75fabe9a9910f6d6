//! What every stand-in needs of its machine.

use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io, thread};

use serde_json::{Value, json};
use swc_lab::{Ran, Run, write_file};

use crate::{Outcome, require};

/// The real kubectl, where a test has an API server.
const KUBECTL: &str = "/usr/lib/stand-ins/kubectl";

pub fn read(path: &str) -> Outcome<String> {
    fs::read_to_string(path).map_err(|error| format!("{path}: {error}").into())
}

/// Reads a file that no other user may.
pub fn read_secret(path: &str) -> Outcome<String> {
    let text = read(path)?;
    require(fs::metadata(path)?.permissions().mode() & 0o077 == 0, format!("others can read {path}"))?;
    Ok(text)
}

/// The files in `folder` whose names end in one of `ends`, by name.
pub fn files_in(folder: &str, ends: &[&str]) -> Vec<String> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path().display().to_string());
    let mut paths: Vec<String> = paths.filter(|path| ends.iter().any(|end| path.ends_with(end))).collect();
    paths.sort();
    paths
}

/// The contracts name no variable of k3s's or k0s's own.
pub fn refuse_variables(prefix: &str) -> Outcome {
    let found = env::vars().map(|(name, _)| name).find(|name| name.starts_with(prefix));
    found.map_or(Ok(()), |name| Err(format!("unknown variable {name}").into()))
}

/// The KubeletConfiguration drop-ins in `folder`.
pub fn kubelet_drop_ins(folder: &str) -> Outcome<Vec<Value>> {
    let read_one = |path: &String| {
        let document: Value = serde_yaml::from_str(&read(path)?)?;
        let is_typed =
            document["kind"] == "KubeletConfiguration" && document["apiVersion"] == "kubelet.config.k8s.io/v1beta1";
        require(is_typed, format!("{path} is no KubeletConfiguration")).map(|()| document)
    };
    files_in(folder, &[".conf"]).iter().map(read_one).collect()
}

/// The kubelet refuses an address that the machine does not have.
pub fn require_own_address(address: &str) -> Outcome {
    TcpListener::bind((address, 0))
        .map(drop)
        .map_err(|error| format!("the node has no address {address}: {error}").into())
}

pub fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => thread::sleep(Duration::from_millis(500)),
        }
    }
}

/// Asks a server until it answers, and gives the body. Without a `ca`, any certificate will do.
pub fn get(url: &str, ca: Option<&str>, headers: &[String]) -> Outcome<String> {
    let file = format!("/run/stand-ins/{}.crt", std::process::id());
    ca.into_iter().for_each(|ca| write_file(&file, ca, 0o644));
    let answer = until(|| {
        let mut curl = Command::new("curl");
        curl.args(["-qsSg", "--noproxy", "*", "--max-time", "20", "-H", "@-", "-w", "%{http_code}", url]);
        curl.args(if ca.is_some() { vec!["--cacert", &file] } else { vec!["--insecure"] });
        let ran = curl.run_with(headers.join("\n"));
        (ran.success() || ran.stderr.contains("certificate")).then_some(ran)
    });
    let body = answer.stdout.strip_suffix("200").ok_or_else(|| format!("{url} answered {}", answer.output()))?;
    Ok(body.to_owned())
}

pub fn forward(listener: &TcpListener, target: SocketAddr) -> Outcome {
    for near in listener.incoming() {
        let (near, Ok(far)) = (near?, TcpStream::connect(target)) else { continue };
        for (mut from, mut to) in [(near.try_clone()?, far.try_clone()?), (far, near)] {
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
    }
    Ok(())
}

pub fn become_kubectl(arguments: &[&str]) -> Outcome {
    Err(Command::new(KUBECTL).args(arguments).exec().into())
}

pub fn kubectl(kubeconfig: &str, arguments: &[&str], input: &str) -> Ran {
    Command::new(KUBECTL)
        .args(["--cache-dir=/run/stand-ins/cache", "--kubeconfig", kubeconfig])
        .args(arguments)
        .run_with(input)
}

/// Makes the Node as a kubelet would, so that the API server judges its name and labels, and marks it Ready.
pub fn register(kubeconfig: &str, name: &str, labels: &[String]) -> Outcome {
    let labels: Value = labels.iter().filter_map(|label| label.split_once('=')).collect();
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let node =
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status});
    let ran = kubectl(kubeconfig, &["create", "--raw=/api/v1/nodes", "-f", "-"], &node.to_string());
    require(ran.success() || ran.stderr.contains("AlreadyExists"), ran.stderr)
}

pub fn notify_ready() -> Outcome {
    let socket = env::var("NOTIFY_SOCKET").map_err(|_| "the unit does not wait for a notification")?;
    UnixDatagram::unbound()?.send_to(b"READY=1", socket)?;
    Ok(())
}

/// Leaves what the program was told for the test, and stays running.
pub fn idle(name: &str, told: &Value) -> Outcome {
    write_file(format!("/run/stand-ins/{name}.json"), told.to_string(), 0o600);
    loop {
        thread::park();
    }
}
