//! A real kube-apiserver over etcd, with no controllers and no kubelet.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use swc_tools::need;
use swc_tools::process::{Daemon, Ran, Run, wait_for};
use tempfile::TempDir;

use crate::files::write_file;
use crate::{Ca, LOOPBACK, free_port, kube};

/// Takes client certificates from its CA, and bootstrap tokens. It authorises by Node and RBAC.
pub struct ApiServer {
    daemons: Vec<Daemon>,
    programs: PathBuf,
    folder: TempDir,
    address: SocketAddr,
    ca: Ca,
}

impl ApiServer {
    /// Starts a server and waits until it is ready. Port 0 takes a free one.
    pub fn new(address: impl Into<SocketAddr>) -> Option<Self> {
        Self::with_ca(address, Ca::new("lab kubernetes"))
    }

    /// As [`ApiServer::new`], with the CA that signs the server's certificate and its clients'.
    pub fn with_ca(address: impl Into<SocketAddr>, ca: Ca) -> Option<Self> {
        let (programs, etcd) = (kube::programs()?, need::conda("etcd", "etcd=3.4.16")?);
        let mut address = address.into();
        if address.port() == 0 {
            address.set_port(free_port(address.ip()));
        }
        let folder = TempDir::with_prefix("swc-apiserver.").expect("make a scratch folder");
        let mut server = Self { daemons: Vec::new(), programs, folder, address, ca };
        let identity = server.ca.server(&[&address.ip().to_string(), "127.0.0.1", "localhost", "kubernetes"]);
        for (name, content) in [
            ("ca.crt", &server.ca.certificate),
            ("tls.crt", &identity.certificate),
            ("tls.key", &identity.key),
            ("admin.conf", &server.kubeconfig("admin", "system:masters")),
        ] {
            write_file(server.folder.path().join(name), content, 0o600);
        }

        let [clients, peers] = [(); 2].map(|()| format!("http://{LOOPBACK}:{}", free_port(LOOPBACK)));
        let urls =
            format!("--listen-client-urls={clients} --advertise-client-urls={clients} --listen-peer-urls={peers}");
        server.spawn(etcd, &format!("--data-dir=etcd {urls}"));
        let (ip, port) = (address.ip(), address.port());
        let flags = format!(
            "--etcd-servers={clients} --bind-address={ip} --advertise-address={ip} --secure-port={port} \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --client-ca-file=ca.crt \
             --service-account-issuer=lab --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key \
             --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction --enable-bootstrap-token-auth \
             --service-cluster-ip-range=10.96.0.0/16 --endpoint-reconciler-type=none --allow-privileged"
        );
        server.spawn(server.programs.join("kube-apiserver"), &flags);
        wait_for("the API server to be ready", || {
            server.daemons.iter().for_each(Daemon::assert_running);
            let ready = server.kubectl(&["get", "--raw=/readyz"]);
            let ready = if ready.success() { server.kubectl(&["get", "namespace", "default"]) } else { ready };
            ready.success().then_some(()).ok_or(ready.stderr)
        });
        Some(server)
    }

    fn spawn(&mut self, program: PathBuf, flags: &str) {
        let log = self.folder.path().join(format!("{}.log", self.daemons.len()));
        let mut command = Command::new(program);
        command.args(flags.split_whitespace()).current_dir(self.folder.path()).env_clear();
        self.daemons.push(Daemon::start(command, &log));
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    pub fn ca(&self) -> &Ca {
        &self.ca
    }

    /// A whole kubeconfig, such as that of a kubelet: `("system:node:NAME", "system:nodes")`.
    pub fn kubeconfig(&self, user: &str, group: &str) -> String {
        let identity = self.ca.client(user, group);
        let [ca, certificate, key] =
            [&self.ca.certificate, &identity.certificate, &identity.key].map(|pem| STANDARD.encode(pem));
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "clusters": [{"name": "lab", "cluster": {"server": self.url(), "certificate-authority-data": ca}}],
            "users": [{"name": "lab", "user": {"client-certificate-data": certificate, "client-key-data": key}}],
        });
        serde_yaml::to_string(&config).expect("JSON is YAML")
    }

    /// The kubectl program, for installing in a node.
    pub fn kubectl_path(&self) -> PathBuf {
        self.programs.join("kubectl")
    }

    /// Runs kubectl as an administrator.
    pub fn kubectl(&self, arguments: &[&str]) -> Ran {
        self.admin().args(arguments).run()
    }

    /// Applies YAML or JSON, which must be accepted.
    #[track_caller]
    pub fn apply(&self, objects: &str) {
        self.admin().args(["apply", "--server-side", "--force-conflicts", "-f", "-"]).run_with(objects).ok();
    }

    fn admin(&self) -> Command {
        let mut command = Command::new(self.kubectl_path());
        command.env_clear().env("HOME", self.folder.path()).env("KUBECONFIG", self.folder.path().join("admin.conf"));
        command
    }
}
