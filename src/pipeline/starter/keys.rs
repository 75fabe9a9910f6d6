//! Public SSH keys, from a `.pub` file or an `authorized_keys`.
//!
//! The file may be a private key given by mistake, so no message quotes it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::bundle::Invalid;
use crate::manifest::{Line, SshKey};
use crate::source::decode;

const LARGEST_FILE: u64 = 1 << 20;
const NAME_A_PUBLIC_KEY: &str = "name a public key, such as ~/.ssh/id_ed25519.pub; `ssh-keygen` makes one";

/// Each key of these files, once.
pub fn read_all<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<SshKey>, Invalid> {
    let mut keys = Vec::new();
    for path in paths {
        for key in parse(&read(path)?, path)? {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    Ok(keys)
}

fn read(path: &Path) -> Result<String, Invalid> {
    let name = path.to_string_lossy();
    if name.contains('\n') || is_private(&name) || name.parse::<SshKey>().is_ok() {
        return Err(Invalid::new("--ssh-key takes the name of a file, and this is a key itself", NAME_A_PUBLIC_KEY));
    }
    let mut bytes = Vec::new();
    let length = File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    match length {
        Err(error) => Err(Invalid::new(format!("cannot read {name}: {error}"), NAME_A_PUBLIC_KEY)),
        Ok(length) if length as u64 > LARGEST_FILE => {
            Err(Invalid::new(format!("{name} is too large to hold SSH keys"), NAME_A_PUBLIC_KEY))
        }
        Ok(_) => decode(&bytes).map_err(|cause| Invalid::new(format!("{name} {cause}"), NAME_A_PUBLIC_KEY)),
    }
}

fn is_private(text: &str) -> bool {
    text.contains("PRIVATE KEY--") || text.contains("PRIVATE KEY --") || text.contains("PuTTY-User-Key-File")
}

fn parse(text: &str, path: &Path) -> Result<Vec<SshKey>, Invalid> {
    let name = path.display();
    if is_private(text) {
        let public = path.with_added_extension("pub");
        let fix = if public.is_file() {
            format!("give its public half, {}", public.display())
        } else {
            "give its public half, which `ssh-keygen -y -f FILE` prints".to_owned()
        };
        return Err(Invalid::new(format!("{name} is a private key, which must stay on this machine"), fix));
    }
    for (heading, format) in [("BEGIN SSH2 PUBLIC KEY", "RFC4716"), ("BEGIN PUBLIC KEY", "PKCS8")] {
        if text.contains(heading) {
            let fix = format!("convert it with `ssh-keygen -i -m {format} -f FILE`");
            return Err(Invalid::new(format!("{name} is a public key, but not in OpenSSH's format"), fix));
        }
    }
    let mut keys = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        // A file that was joined from several has a byte order mark before each key.
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let key = line.parse::<Line>().and_then(|_| line.parse());
        let fix = "each line must be a whole public key, as in a `.pub` file";
        keys.push(key.map_err(|invalid| Invalid::new(format!("{name}:{number}: {}", invalid.cause), fix))?);
    }
    if keys.is_empty() { Err(Invalid::new(format!("{name} holds no key"), NAME_A_PUBLIC_KEY)) } else { Ok(keys) }
}
