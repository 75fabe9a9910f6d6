//! Certificate authorities that last for one test.

use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use swc_tools::process::Run;

/// A certificate and its key, both as PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

/// A certificate authority, as PEM.
#[derive(Clone)]
pub struct Ca {
    pub certificate: String,
    pub key: String,
}

impl Ca {
    pub fn new(name: &str) -> Self {
        let mut params = named(name, &[]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let key = new_key();
        Self { certificate: params.self_signed(&key).expect("sign a CA").pem(), key: key.serialize_pem() }
    }

    /// A server's certificate for these addresses and host names.
    pub fn server(&self, names: &[&str]) -> Identity {
        self.issue(&named("lab server", names))
    }

    /// A client's certificate, with a user and a group as Kubernetes reads them.
    pub fn client(&self, user: &str, group: &str) -> Identity {
        let mut params = named(user, &[]);
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(&params)
    }

    fn issue(&self, params: &CertificateParams) -> Identity {
        let own_key = KeyPair::from_pem(&self.pkcs8_key()).expect("read the CA's key");
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, own_key).expect("read the CA's certificate");
        let key = new_key();
        Identity { certificate: params.signed_by(&key, &issuer).expect("sign").pem(), key: key.serialize_pem() }
    }

    /// Kubernetes writes keys as PKCS #1 or SEC 1, which rcgen cannot read.
    fn pkcs8_key(&self) -> String {
        if self.key.contains("BEGIN PRIVATE KEY") {
            return self.key.clone();
        }
        Command::new("openssl").arg("pkey").run_with(&self.key).ok()
    }
}

fn named(common_name: &str, names: &[&str]) -> CertificateParams {
    let names: Vec<String> = names.iter().map(|&name| name.to_owned()).collect();
    let mut params = CertificateParams::new(names).expect("the names are valid");
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

pub(crate) fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("make a key")
}
