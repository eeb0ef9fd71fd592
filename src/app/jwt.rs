//! The token with which an App signs in. GitHub takes one kind only: a JWT signed with RS256.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::error::Unspecified;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::Value;

const HEADER: &str = r#"{"typ":"JWT","alg":"RS256"}"#;

pub struct SigningKey(RsaKeyPair);

impl SigningKey {
    /// GitHub issues PKCS #1, and secret stores often convert that to PKCS #8.
    pub fn from_pem(text: &str) -> Option<Self> {
        let block = pem::parse(text).ok()?;
        let read = if block.tag() == "RSA PRIVATE KEY" { RsaKeyPair::from_der } else { RsaKeyPair::from_pkcs8 };
        read(block.contents()).ok().map(Self)
    }

    pub fn sign(&self, claims: &Value) -> Result<String, Unspecified> {
        let message = format!("{}.{}", BASE64.encode(HEADER), BASE64.encode(claims.to_string()));
        let mut signature = vec![0; self.0.public().modulus_len()];
        self.0.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)?;
        Ok(format!("{message}.{}", BASE64.encode(signature)))
    }
}
