//! Build-time secrets that lie in a sops file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::Value;

use super::encryption::{KEY_FILE_VARIABLE, KEY_VARIABLE, variable};
use crate::bundle::{Invalid, Sha256};
use crate::diagnostic::{Report, Spanned};
use crate::manifest::Secret;
use crate::source::codes::{KEY_MISSING, VALUE_INVALID};
use crate::source::{Sources, foreign_documents};

/// Starts each value that sops has encrypted.
pub const ENCRYPTED_VALUE: &str = "ENC[AES256_GCM,";
/// It may have to ask a key service, or a person for a PIN.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SopsKey {
    file: PathBuf,
    key: String,
}

impl SopsKey {
    pub fn of(secret: &Secret, sources: &Sources) -> Option<Self> {
        let (file, key) = secret.sops.as_ref().zip(secret.key.as_ref())?;
        Some(Self { file: sources.path(Spanned::new(file, file.span)), key: key.to_string() })
    }
}

/// A whole key comes before keys that are joined by dots.
fn value_at<'v>(document: &'v Value, key: &str) -> Option<&'v Value> {
    let below = |(at, _)| value_at(document.get(&key[..at])?, &key[at + 1..]);
    document.get(key).or_else(|| key.match_indices('.').find_map(below))
}

/// Checks what can be told without decrypting. Gives a hash of the value's ciphertext, which changes whenever it does.
pub fn fingerprint(secret: &Secret, sources: &Sources, report: &mut Report) -> Option<Sha256> {
    let file = secret.sops.as_ref()?;
    let Some(key) = &secret.key else {
        report.add(KEY_MISSING, file.span, "`sops` needs a `key`", "add the value's key in that file, as `key: NAME`");
        return None;
    };
    let bytes = sources.encrypted(Spanned::new(file, file.span), report)?;
    let text = crate::source::decode(&bytes).unwrap_or_default();
    if !text.contains(ENCRYPTED_VALUE) {
        report.add(VALUE_INVALID, file.span, format!("sops has not encrypted {file}"), "run `sops encrypt -i FILE`");
        return None;
    }
    let documents = foreign_documents(&text, &mut Report::default()).unwrap_or_default();
    // Files of other formats, such as dotenv, are left to sops.
    let Some(document) = documents.first().filter(|it| it.get("sops").is_some()).map(|it| it.to_json()) else {
        return Some(Sha256::of(text.as_bytes()));
    };
    let value = value_at(&document, key).filter(|value| !value.is_object() && !value.is_array());
    if value.is_none() {
        let help = "name a single value, with dots between keys that lie inside one another";
        report.add(VALUE_INVALID, key.span, format!("{file} has no value at `{key}`"), help);
    }
    value.map(|value| Sha256::of(value.to_string().as_bytes()))
}

/// Decrypts each file once, in memory.
pub fn read_all(keys: BTreeSet<SopsKey>) -> Result<BTreeMap<SopsKey, Arc<[u8]>>, Invalid> {
    let mut documents = BTreeMap::new();
    let mut values = BTreeMap::new();
    for wanted in keys {
        if !documents.contains_key(&wanted.file) {
            documents.insert(wanted.file.clone(), decrypt(&wanted.file)?);
        }
        let text = match value_at(&documents[&wanted.file], &wanted.key) {
            Some(Value::String(text)) => text.clone(),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => value.to_string(),
            _ => {
                let cause = format!("{} has no value at `{}`", wanted.file.display(), wanted.key);
                return Err(Invalid::new(cause, "correct `key`, or add the value with `sops edit`"));
            }
        };
        values.insert(wanted, text.into_bytes().into());
    }
    Ok(values)
}

fn decrypt(file: &Path) -> Result<Value, Invalid> {
    let mut command = Command::new("sops");
    command.args(["--decrypt", "--output-type", "json"]).arg(Path::new(".").join(file));
    for (own, its) in [(KEY_VARIABLE, "SOPS_AGE_KEY"), (KEY_FILE_VARIABLE, "SOPS_AGE_KEY_FILE")] {
        command.envs(variable(own).filter(|_| variable(its).is_none()).map(|value| (its, value)));
    }
    // It tells on standard error which of its keys failed, and why.
    let mut sops = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(|error| {
        Invalid::new(format!("cannot run sops for {}: {error}", file.display()), "install sops, and put it on PATH")
    })?;
    let (sender, receiver) = mpsc::channel();
    let stdout = sops.stdout.take();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        stdout.map(|mut stdout| stdout.read_to_end(&mut bytes));
        sender.send(bytes).ok();
    });
    let answer = receiver.recv_timeout(LONGEST_WAIT);
    if answer.is_err() {
        sops.kill().ok();
    }
    let has_passed = sops.wait().is_ok_and(|status| status.success());
    let how = if answer.is_ok() { "" } else { " within two minutes" };
    answer.ok().filter(|_| has_passed).and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(|| {
        let fix =
            format!("give it a key that opens the file; it also gets those of {KEY_VARIABLE} and {KEY_FILE_VARIABLE}");
        Invalid::new(format!("sops cannot decrypt {}{how}", file.display()), fix)
    })
}
