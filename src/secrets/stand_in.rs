//! Stand-ins that let `check` size a bundle without its secrets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::needs::WIREGUARD_PREFIX;
use crate::bundle::Sha256;

/// Bytes that depend only on `seed` and that no compressor can shorten.
pub fn incompressible(seed: &str, length: usize) -> Vec<u8> {
    let blocks = std::iter::successors(Some(Sha256::of(seed.as_bytes())), |last| Some(Sha256::of(&last.0)));
    blocks.flat_map(|block| block.0).take(length).collect()
}

/// In the form of the secret or public half of that name, at least as long, and no easier to compress.
pub fn of(name: &str) -> Vec<u8> {
    let pem = |tag: &str, length: usize| {
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        pem::encode_config(&pem::Pem::new(tag, incompressible(name, length)), config)
    };
    let text = match name.rsplit_once('.').map_or("", |(_, kind)| kind) {
        "key" | "pub" if name.starts_with(WIREGUARD_PREFIX) => STANDARD.encode(incompressible(name, 32)),
        "key" => pem("PRIVATE KEY", 138),
        "pub" => pem("PUBLIC KEY", 91),
        "crt" => pem("CERTIFICATE", 420),
        "hash" if name.starts_with("server-ca") => Sha256::of(name.as_bytes()).to_string(),
        "hash" => format!("sha256:{}", Sha256::of(name.as_bytes())),
        _ => return incompressible(name, 64),
    };
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::super::pki;
    use super::*;

    #[test]
    fn stand_ins_are_no_shorter_than_the_real_things() {
        let key = pki::new_key().unwrap();
        let certificate = pki::authority("front-proxy-ca", &key).unwrap();
        for (name, real) in [("sa.pub", pki::public_key(&key).unwrap()), ("ca.crt", certificate), ("ca.key", key)] {
            assert!((real.len()..real.len() + 64).contains(&of(name).len()), "{name} has {} bytes", real.len());
        }
    }
}
