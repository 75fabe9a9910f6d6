//! Just enough X.509 to find the root of a chain.
//!
//! The compiler has `x509-parser`, but the executor needs this too, and only two names of each certificate, compared as
//! bytes. That crate would bring it an ASN.1 library, big numbers and dates, and the executor must stay small.

use base64::Engine;

use super::Sha256;

const SEQUENCE: u8 = 0x30;
const VERSION: u8 = 0xa0;

struct Certificate {
    der: Vec<u8>,
    issuer: Vec<u8>,
    subject: Vec<u8>,
}

/// The hash that k3s puts in a `K10` token. `None` when `pem` is not one or more certificates.
///
/// That is the hash of the first certificate's root, wherever it stands among the others. With no such root, as when
/// the first is alone or is itself the root, it is the hash of the file's bytes. k3s (`hashCA`, in
/// `pkg/clientaccess/token.go`) also verifies the chain, and tells a root by its key identifiers and not its names.
pub fn hash(pem: &[u8]) -> Option<Sha256> {
    let blocks = std::str::from_utf8(pem).ok()?.split("-----BEGIN CERTIFICATE-----").skip(1);
    let chain: Vec<Certificate> = blocks.map(read).collect::<Option<_>>()?;
    let (mut current, others) = chain.split_first()?;
    for _ in others {
        let Some(issuer) = others.iter().find(|other| other.subject == current.issuer) else { break };
        if issuer.issuer == issuer.subject {
            return Some(Sha256::of(&issuer.der));
        }
        current = issuer;
    }
    Some(Sha256::of(pem))
}

fn read(block: &str) -> Option<Certificate> {
    let body: String = block.split_once("-----END CERTIFICATE-----")?.0.split_whitespace().collect();
    let der = base64::engine::general_purpose::STANDARD.decode(body).ok()?;
    let mut fields = sequence(&mut sequence(&mut der.as_slice())?)?;
    if fields.first() == Some(&VERSION) {
        element(&mut fields)?;
    }
    let (_serial, _algorithm) = (element(&mut fields)?, sequence(&mut fields)?);
    let (issuer, _validity, subject) = (sequence(&mut fields)?, sequence(&mut fields)?, sequence(&mut fields)?);
    let (issuer, subject) = (issuer.to_vec(), subject.to_vec());
    Some(Certificate { der, issuer, subject })
}

fn sequence<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    if rest.first() == Some(&SEQUENCE) { element(rest) } else { None }
}

/// Takes one DER element off `rest`, and gives its content.
fn element<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (&[_tag, first], after) = rest.split_first_chunk()?;
    let (length, after) = match first {
        ..=0x7f => (usize::from(first), after),
        0x81..=0x83 => {
            let (digits, after) = after.split_at_checked(usize::from(first - 0x80))?;
            (digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)), after)
        }
        _ => return None,
    };
    let (content, after) = after.split_at_checked(length)?;
    *rest = after;
    Some(content)
}
