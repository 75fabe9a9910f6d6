//! Keys and certificates. ECDSA P-256 keeps a control plane's authorities within the smallest user-data limit.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use serde_json::json;
use time::{Duration, OffsetDateTime};
use x509_parser::certificate::{X509Certificate, X509CertificateParser};
use x509_parser::nom::Parser;

use super::needs::Pinning;
use crate::bundle::{Sha256, certificate};
use crate::syntax::data;

const AUTHORITY_LIFETIME: Duration = Duration::days(3650);
pub const ADMIN_LIFETIME: Duration = Duration::days(365);
/// A machine's clock may be behind until it reaches a time server.
const CLOCK_SKEW: Duration = Duration::days(7);

pub fn new_key() -> Result<String, rcgen::Error> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?.serialize_pem())
}

pub fn public_key(key: &str) -> Result<String, rcgen::Error> {
    Ok(KeyPair::from_pem(key)?.public_key_pem())
}

fn parameters(common_name: &str, lifetime: Duration) -> CertificateParams {
    let now = OffsetDateTime::now_utc();
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = now - CLOCK_SKEW;
    parameters.not_after = now + lifetime;
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    parameters
}

pub fn authority(stem: &str, key: &str) -> Result<String, rcgen::Error> {
    let mut parameters = parameters(&format!("kubernetes-{stem}"), AUTHORITY_LIFETIME);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages.push(KeyUsagePurpose::KeyCertSign);
    Ok(parameters.self_signed(&KeyPair::from_pem(key)?)?.pem())
}

pub const ADMIN: &str = "swc-admin";

/// Whom a kubeconfig is for.
pub struct Holder<'a> {
    pub user: &'a str,
    pub group: Option<&'a str>,
    pub url: &'a str,
    pub lifetime: Duration,
}

/// What a kubeconfig needs of its cluster.
pub struct Signer<'a> {
    pub cluster: &'a str,
    pub server_certificate: &'a str,
    pub signer_certificate: &'a str,
    pub signer_key: &'a str,
}

pub fn kubeconfig(signer: &Signer<'_>, holder: &Holder<'_>) -> Result<String, rcgen::Error> {
    let mut parameters = parameters(holder.user, holder.lifetime);
    if let Some(group) = holder.group {
        parameters.distinguished_name.push(DnType::OrganizationName, group);
    }
    parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    parameters.use_authority_key_identifier_extension = true;
    let issuer = Issuer::from_ca_cert_pem(signer.signer_certificate, KeyPair::from_pem(signer.signer_key)?)?;
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let certificate = parameters.signed_by(&key, &issuer)?;
    let name = signer.cluster;
    let user = format!("{name}-{}", if holder.user == ADMIN { "admin" } else { holder.user });
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": {
            "server": holder.url,
            "certificate-authority-data": STANDARD.encode(signer.server_certificate),
        }}],
        "users": [{"name": user, "user": {
            "client-certificate-data": STANDARD.encode(certificate.pem()),
            "client-key-data": STANDARD.encode(key.serialize_pem()),
        }}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": user}}],
        "current-context": name,
    });
    Ok(data::yaml([&config]).to_string())
}

/// When a PEM certificate ends, or the client's certificate in a kubeconfig.
pub fn expiry(text: &str) -> Option<OffsetDateTime> {
    let block = match text.split_once("client-certificate-data:") {
        Some((_, rest)) => pem::parse(STANDARD.decode(rest.split_whitespace().next()?.trim_matches(['"', '\''])).ok()?),
        None => pem::parse(text),
    };
    Some(certificate_in(&block.ok()?)?.validity().not_after.to_datetime())
}

fn certificate_in(block: &pem::Pem) -> Option<X509Certificate<'_>> {
    // An extension that this parser dislikes is no reason to refuse a user's own CA.
    let parsed = X509CertificateParser::new().with_deep_parse_extensions(false).parse(block.contents());
    Some(parsed.ok().filter(|_| block.tag() == "CERTIFICATE")?.1)
}

/// The DER SubjectPublicKeyInfo of a PEM certificate or public key.
pub fn key_info(text: &str) -> Option<Vec<u8>> {
    let block = pem::parse(text).ok()?;
    if block.tag() == "PUBLIC KEY" {
        return Some(block.into_contents());
    }
    Some(certificate_in(&block)?.public_key().raw.to_vec())
}

pub fn pin(text: &str, pinning: Pinning) -> Option<String> {
    let key_info = key_info(text)?;
    match pinning {
        Pinning::PublicKey => Some(format!("sha256:{}", Sha256::of(&key_info))),
        Pinning::K10 => Some(certificate::hash(text.as_bytes())?.to_string()),
    }
}

/// What release 0.1.0 recorded as the K10 hash of several PEM blocks: that of the last, whether or not it is the root.
pub fn last_block_hash(text: &str) -> Option<String> {
    let [_, .., last] = &pem::parse_many(text).ok()?[..] else { return None };
    Some(Sha256::of(last.contents()).to_string())
}

/// Whether `key` is a private key that can belong to `public`. Forms older than PKCS #8 are taken on trust.
pub fn fits(key: &str, public: Option<&str>) -> bool {
    match KeyPair::from_pem(key) {
        Ok(key) => public.is_none_or(|public| key_info(public) == Some(key.subject_public_key_info())),
        Err(_) => pem::parse_many(key).is_ok_and(|blocks| {
            blocks.iter().any(|block| ["RSA PRIVATE KEY", "EC PRIVATE KEY"].contains(&block.tag()))
        }),
    }
}

pub fn wireguard_public(key: &str) -> Option<String> {
    let bytes: [u8; 32] = STANDARD.decode(key).ok()?.try_into().ok()?;
    Some(STANDARD.encode(x25519_dalek::PublicKey::from(&x25519_dalek::StaticSecret::from(bytes))))
}
