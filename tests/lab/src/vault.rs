//! A real Vault, for OpenBao's API: TLS, JWT logins and KV version 2.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use swc_tools::need;
use swc_tools::process::{Daemon, Run, wait_until};
use tempfile::TempDir;

use crate::files::{read_text, write_file};
use crate::{Ca, JwtSigner, free_port};

/// A server that keeps its data when it is stopped. Its certificate covers its own address and 127.0.0.1.
pub struct Vault {
    daemon: Option<Daemon>,
    program: PathBuf,
    folder: TempDir,
    address: SocketAddr,
    ca: Ca,
    signer: JwtSigner,
    unseal_key: String,
    root_token: String,
}

impl Vault {
    /// Starts an unsealed server with nothing mounted. Port 0 takes a free one.
    pub fn new(address: impl Into<SocketAddr>) -> Option<Self> {
        Self::with_ca(address, Ca::new("lab vault"))
    }

    pub fn with_ca(address: impl Into<SocketAddr>, ca: Ca) -> Option<Self> {
        let program = need::conda("vault", "vault=1.21.4")?;
        need::program("curl", "curl")?;
        let mut address = address.into();
        if address.port() == 0 {
            address.set_port(free_port(address.ip()));
        }
        let folder = TempDir::with_prefix("swc-vault.").expect("make a scratch folder");
        let identity = ca.server(&[&address.ip().to_string(), "127.0.0.1"]);
        let config = json!({
            "disable_mlock": true,
            "disable_clustering": true,
            "storage": {"file": {"path": "data"}},
            "listener": {"tcp": {"address": address, "tls_cert_file": "tls.crt", "tls_key_file": "tls.key"}},
        });
        let files = [("ca.crt", &ca.certificate), ("tls.crt", &identity.certificate), ("tls.key", &identity.key)];
        for (name, content) in files.into_iter().chain([("config.json", &config.to_string())]) {
            write_file(folder.path().join(name), content, 0o600);
        }
        let (signer, unseal_key, root_token) = (JwtSigner::new(), String::new(), String::new());
        let mut vault = Self { daemon: None, program, folder, address, ca, signer, unseal_key, root_token };
        vault.start_sealed();
        let keys = vault.post("sys/init", &json!({"secret_shares": 1, "secret_threshold": 1}));
        vault.unseal_key = keys["keys"][0].as_str().expect("an unseal key").to_owned();
        vault.root_token = keys["root_token"].as_str().expect("a root token").to_owned();
        vault.unseal();
        let log = vault.folder.path().join("audit.log");
        vault.post("sys/audit/file", &json!({"type": "file", "options": {"file_path": log}}));
        Some(vault)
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

    /// The issuer that [`Vault::allow_login`] trusts.
    pub fn signer(&self) -> &JwtSigner {
        &self.signer
    }

    /// Lets a token for `audience` log in at `auth/MOUNT` as `role`, and read every secret. Gives such a token.
    pub fn allow_login(&self, mount: &str, role: &str, audience: &str) -> String {
        if self.request("GET", "sys/auth", &Value::Null).1["data"].get(format!("{mount}/")).is_none() {
            self.post(&format!("sys/auth/{mount}"), &json!({"type": "jwt"}));
            self.post(&format!("auth/{mount}/config"), &json!({"jwt_validation_pubkeys": [self.signer.public_key()]}));
        }
        self.post("sys/policies/acl/reader", &json!({"policy": r#"path "+/data/*" { capabilities = ["read"] }"#}));
        let settings = json!({"role_type": "jwt", "user_claim": "sub", "bound_audiences": [audience], "token_policies": ["reader"]});
        self.post(&format!("auth/{mount}/role/{role}"), &settings);
        self.signer.token(role, audience)
    }

    /// Writes the fields of a secret, and mounts a KV version 2 store at `mount` if there is none.
    pub fn put(&self, mount: &str, path: &str, fields: &Value) {
        if self.request("GET", "sys/mounts", &Value::Null).1["data"].get(format!("{mount}/")).is_none() {
            self.post(&format!("sys/mounts/{mount}"), &json!({"type": "kv", "options": {"version": "2"}}));
            wait_until("the new store to be ready", || {
                self.request("GET", &format!("{mount}/config"), &Value::Null).0 == 200
            });
        }
        self.post(&format!("{mount}/data/{path}"), &json!({"data": fields}));
    }

    /// How many logins and reads of secrets have been asked for, whether or not they were granted.
    pub fn logins_and_reads(&self) -> (usize, usize) {
        let log = read_text(&self.folder.path().join("audit.log"));
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let requests: Vec<Value> = entries.filter(|entry| entry["type"] == "request").collect();
        let count = |operation: &str, part: &str| {
            let has_part = |request: &Value| request["path"].as_str().is_some_and(|path| path.contains(part));
            let requests = requests.iter().map(|entry| &entry["request"]);
            requests.filter(|request| request["operation"] == operation && has_part(request)).count()
        };
        (count("update", "/login"), count("read", "/data/"))
    }

    /// Kills the server, so that connections are refused.
    pub fn stop(&mut self) {
        self.daemon = None;
    }

    /// Starts a stopped server, and unseals it.
    pub fn start(&mut self) {
        self.start_sealed();
        self.unseal();
    }

    pub fn start_sealed(&mut self) {
        self.stop();
        let mut command = Command::new(&self.program);
        command.args(["server", "-config=config.json"]).current_dir(self.folder.path());
        command.env_clear().env("HOME", self.folder.path());
        let daemon = Daemon::start(command, &self.folder.path().join("vault.log"));
        wait_until("Vault to listen", || {
            daemon.assert_running();
            self.request("GET", "sys/seal-status", &Value::Null).0 == 200
        });
        self.daemon = Some(daemon);
    }

    /// A sealed server answers 503.
    pub fn seal(&self) {
        self.post("sys/seal", &json!({}));
    }

    pub fn unseal(&self) {
        self.post("sys/unseal", &json!({"key": self.unseal_key}));
        wait_until("Vault to be active", || self.request("GET", "sys/health", &Value::Null).0 == 200);
    }

    /// A POST below `/v1/`, as root, that must succeed.
    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        let (status, answer) = self.request("POST", path, body);
        assert!((200..300).contains(&status), "Vault answered {path} with {status}: {answer}");
        answer
    }

    /// Any request below `/v1/`, as root. Gives the status, which is 0 without an answer, and the body.
    pub fn request(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let mut curl = Command::new("curl");
        curl.args(["-qs", "--noproxy", "*", "--cacert", "ca.crt", "-w", "\n%{http_code}", "-X", method]);
        curl.args(["-H", &format!("X-Vault-Token: {}", self.root_token), &format!("{}/v1/{path}", self.url())]);
        if !body.is_null() {
            curl.args(["--data-binary", "@-"]);
        }
        let output = curl.current_dir(self.folder.path()).run_with(body.to_string()).stdout;
        let (answer, status) = output.rsplit_once('\n').unwrap_or_default();
        (status.parse().unwrap_or(0), serde_json::from_str(answer).unwrap_or_default())
    }
}
