//! Reading KV version 2 secrets from OpenBao or Vault, after a JWT login.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Holes, value};
use crate::boot::console::conceal;
use crate::boot::fault::{BootError, Result};
use crate::boot::http::{Refusal, Request, shown};
use crate::boot::paths::LOCK_DIR;
use crate::bundle::{OpenBao, Template};

const LARGEST_ANSWER: u64 = 4 << 20;

/// The fields of each secret that has been read, by its path in the API.
pub type Secrets = BTreeMap<String, Value>;

impl Holes<'_> {
    pub(super) fn read_openbao(&mut self, mount: &Template, path: &Template, field: &str) -> Result<Vec<u8>> {
        let path = format!("{}/data/{}", self.api_path(mount)?, self.api_path(path)?);
        if !self.openbao.contains_key(&path) {
            let fields = self.read_secret(&path)?;
            self.openbao.insert(path.clone(), fields);
        }
        value::json_field(&self.openbao[&path], field).map_err(|fault| fault.about(format!("OpenBao's {path}")))
    }

    /// Each attempt signs in afresh, since a wait may outlast both the JWT and the token.
    fn read_secret(&mut self, path: &str) -> Result<Value> {
        let plan = self.plan;
        let server = plan.openbao.as_ref().ok_or_else(|| BootError::lasting("no server is named", "set `openbao`"))?;
        let jwt = self.read(&server.jwt, true).map_err(|fault| fault.about("the JWT for OpenBao"))?;
        conceal(&jwt);
        let role = self.text(&server.role)?;
        let body = json!({"role": role, "jwt": value::text(jwt.trim_ascii())?}).to_string();
        let login = format!("auth/{}/login", self.api_path(&server.mount)?);
        let help = format!("check that the mount and the role {role:?} exist, and accept this machine's JWT");
        let posted = vec![("header", "Content-Type: application/json".into()), ("data-raw", body)];
        let answer = self.call(server, &login, posted, &help)?;
        let token = answer["auth"]["client_token"].as_str().filter(|token| token.chars().all(|c| c.is_ascii_graphic()));
        let token = token.ok_or_else(|| not_openbao(&login))?;
        conceal(token.as_bytes());

        let help = format!("check that the secret is written, and that the role {role:?} may read it");
        let answer = self.call(server, path, vec![("header", format!("X-Vault-Token: {token}"))], &help)?;
        Some(answer["data"]["data"].clone()).filter(Value::is_object).ok_or_else(|| not_openbao(path))
    }

    fn call(
        &mut self,
        to: &OpenBao,
        path: &str,
        mut settings: Vec<(&'static str, String)>,
        help: &str,
    ) -> Result<Value> {
        let url = format!("{}/v1/{path}", self.text(&to.address)?.trim_end_matches('/'));
        // A standby names the active node once, and the token never goes from TLS to plain HTTP.
        let onward = if url.starts_with("http://") { "=http,https" } else { "=https" };
        settings.extend([("max-redirs", "1".into()), ("proto-redir", onward.into()), ("max-time", "120".into())]);
        if let Some(ca) = &to.ca {
            // curl would add the system's folder of CAs, so it is given one that holds none.
            settings.extend([("cacert", ca.to_string()), ("capath", LOCK_DIR.into())]);
        }
        if let Some(namespace) = &to.namespace {
            settings.push(("header", format!("X-Vault-Namespace: {}", self.api_path(namespace)?)));
        }
        let environment = &self.environment()?;
        let request =
            Request { url: &url, settings, environment, wait_limit: self.machine.wait_limit, limit: LARGEST_ANSWER };
        let mut body = Vec::new();
        let refusal = request.send(&mut |bytes| {
            body.extend(bytes);
            Ok(())
        });
        match refusal.map_err(|fault| fault.about("OpenBao"))? {
            Some(refusal) => Err(explain(&refusal, &url, help, path.starts_with("auth/")).about("OpenBao")),
            None => serde_json::from_slice(&body).map_err(|_| not_openbao(&shown(&url))),
        }
    }

    fn api_path(&mut self, template: &Template) -> Result<String> {
        let text = self.text(template)?;
        if text.split('/').any(|part| part == "..") {
            return Err(BootError::lasting(
                format!("the OpenBao path {text:?} holds `..`"),
                "name the secret directly",
            ));
        }
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        Ok(text.trim_matches('/').bytes().map(escape).collect())
    }
}

fn explain(refusal: &Refusal, url: &str, help: &str, is_login: bool) -> BootError {
    let body: Value = serde_json::from_slice(&refusal.body).unwrap_or_default();
    let errors = body["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let detail: String = errors
        .flat_map(|error| [":"].into_iter().chain(error.split_whitespace().flat_map(|word| [" ", word])))
        .collect();
    let fault = refusal.fault(url, &detail, if refusal.status == 503 { "unseal the server" } else { help });
    // A role (400) or the mount to sign in at (403) is often made after its machine, and a JWT looks expired to a clock
    // that is still wrong.
    let may_pass = refusal.status == 400 || refusal.status == 403 && is_login;
    if may_pass { fault.final_if(false) } else { fault }
}

fn not_openbao(subject: &str) -> BootError {
    BootError::passing(
        format!("the answer to {subject} is not one of OpenBao's"),
        "check the address and the mount's type",
    )
}
