//! An issuer of JSON Web Tokens.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rcgen::KeyPair;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

use crate::tls::new_key;

/// Signs tokens with ES256 and a key of its own.
pub struct JwtSigner(KeyPair);

impl Default for JwtSigner {
    fn default() -> Self {
        Self::new()
    }
}

impl JwtSigner {
    pub fn new() -> Self {
        Self(new_key())
    }

    /// As PEM.
    pub fn public_key(&self) -> String {
        self.0.public_key_pem()
    }

    /// A token that is good for a day.
    pub fn token(&self, subject: &str, audience: &str) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("the clock is set").as_secs();
        self.sign(&json!({"iss": "lab", "sub": subject, "aud": audience, "iat": now, "nbf": now, "exp": now + 86_400}))
    }

    /// A token with exactly these claims.
    pub fn sign(&self, claims: &Value) -> String {
        let parts =
            [&json!({"alg": "ES256", "typ": "JWT"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
        let (signed, random) = (parts.join("."), SystemRandom::new());
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &self.0.serialize_der(), &random);
        let signature = key.expect("the key is P-256").sign(&random, signed.as_bytes()).expect("sign a token");
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}
