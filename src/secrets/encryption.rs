//! Secrets as age files, in ASCII armour so that git's line ends cannot damage them.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use age::armor::{ArmoredReader, ArmoredWriter, Format};
use age::{DecryptError, Decryptor, Encryptor, x25519};

use crate::bundle::Invalid;
use crate::manifest::AgeRecipient;
use crate::source::privacy::AGE_IDENTITY;

pub const KEY_VARIABLE: &str = "SWC_AGE_KEY";
pub const KEY_FILE_VARIABLE: &str = "SWC_AGE_KEY_FILE";
const LARGEST_KEY_FILE: u64 = 1 << 20;

/// CI systems set a secret that they withhold to nothing.
pub(super) fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn key_file() -> Option<PathBuf> {
    variable(KEY_FILE_VARIABLE).map(Into::into)
}

pub fn encrypt(bytes: &[u8], recipients: &BTreeSet<AgeRecipient>) -> io::Result<Vec<u8>> {
    let keys: Vec<x25519::Recipient> = recipients.iter().filter_map(|recipient| recipient.parse().ok()).collect();
    let encryptor = Encryptor::with_recipients(keys.iter().map(|key| key as _)).map_err(io::Error::other)?;
    let mut writer = encryptor.wrap_output(ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?)?;
    writer.write_all(bytes)?;
    writer.finish()?.finish()
}

/// Those of both variables. No message repeats a variable's value, which may be a key in the wrong place.
pub struct Identities(Vec<x25519::Identity>);

impl Identities {
    pub fn from_environment() -> Result<Self, Invalid> {
        let mut texts = Vec::new();
        texts.extend(variable(KEY_VARIABLE).map(|text| (KEY_VARIABLE, text.into_encoded_bytes())));
        if let Some(path) = key_file() {
            let mut bytes = Vec::new();
            std::fs::File::open(path).and_then(|file| file.take(LARGEST_KEY_FILE).read_to_end(&mut bytes)).map_err(
                |error| {
                    let fix =
                        format!("name the file that `age-keygen -o FILE` wrote; the key itself goes in {KEY_VARIABLE}");
                    Invalid::new(format!("cannot read the file that {KEY_FILE_VARIABLE} names: {error}"), fix)
                },
            )?;
            texts.push((KEY_FILE_VARIABLE, bytes));
        }
        let mut identities = Vec::new();
        for (variable, bytes) in texts {
            let text = crate::source::decode(&bytes).unwrap_or_default();
            let keys = text.split_whitespace().filter(|word| word.starts_with(AGE_IDENTITY));
            let found = keys.map(str::parse).collect::<Result<Vec<x25519::Identity>, _>>().unwrap_or_default();
            if found.is_empty() {
                let fix = format!(
                    "give what `age-keygen` prints, with its line `{AGE_IDENTITY}1...` whole and not encrypted"
                );
                return Err(Invalid::new(format!("{variable} gives no age identity"), fix));
            }
            identities.extend(found);
        }
        Ok(Self(identities))
    }

    pub fn public_keys(&self) -> Vec<String> {
        self.0.iter().map(|identity| identity.to_public().to_string()).collect()
    }

    pub fn decrypt(&self, bytes: &[u8], path: &Path) -> Result<Vec<u8>, Invalid> {
        let path = path.display();
        if self.0.is_empty() {
            let fix = format!("put your age identity in {KEY_VARIABLE}, or name its file in {KEY_FILE_VARIABLE}");
            return Err(Invalid::new(format!("{path} is encrypted, and no identity is given"), fix));
        }
        let open = || -> Result<_, DecryptError> {
            let mut plain = Vec::new();
            let decryptor = Decryptor::new_buffered(ArmoredReader::new(bytes))?;
            decryptor.decrypt(self.0.iter().map(|identity| identity as _))?.read_to_end(&mut plain)?;
            Ok(plain)
        };
        open().map_err(|error| match error {
            DecryptError::NoMatchingKeys => Invalid::new(
                format!("{path} is not encrypted to your age identity, whose public key is {}", self.public_keys().join(" or ")),
                format!(
                    "check {KEY_VARIABLE} and {KEY_FILE_VARIABLE}; or add that key to `encryption.recipients`, and have \
                     one of the present recipients run `swc-gen secrets`"
                ),
            ),
            _ => Invalid::new(format!("{path} is damaged, or is no age file"), "restore it from version control"),
        })
    }
}
