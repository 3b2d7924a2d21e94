//! Ed25519 signatures of modules.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};

use crate::text;

const SCHEME: &str = "ed25519:";
/// PKCS #8 for an Ed25519 key, up to its 32 bytes: the form that OpenSSL writes.
const PKCS8: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// The JSON of a `.sig` file.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Signature {
    version: u32,
    pub key: String,
    signature: String,
}

/// The prefix keeps a signature from standing for anything else that the key signs.
fn message(digest: &str) -> String {
    format!("callgate module sha256:{digest}")
}

impl Signature {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let parsed = serde_json::from_str::<Self>(text::utf8(bytes)?)
            .map_err(|error| format!("its signature cannot be read: {error}"))?;
        if parsed.version == 1 { Ok(parsed) } else { Err("its signature is of a later version".into()) }
    }

    pub fn covers(&self, digest: &str) -> bool {
        let key = self.key.strip_prefix(SCHEME).and_then(|key| STANDARD.decode(key).ok());
        key.zip(STANDARD.decode(&self.signature).ok()).is_some_and(|(key, signature)| {
            UnparsedPublicKey::new(&ED25519, key).verify(message(digest).as_bytes(), &signature).is_ok()
        })
    }
}

pub struct Key(Ed25519KeyPair);

impl Key {
    /// A new private key, as PEM.
    pub fn generate() -> Result<String, getrandom::Error> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)?;
        Ok(format!(
            "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n",
            "PRIVATE KEY",
            STANDARD.encode([&PKCS8[..], &seed].concat())
        ))
    }

    pub fn parse(pem: &[u8]) -> Result<Self, String> {
        let der = PrivatePkcs8KeyDer::from_pem_slice(text::utf8(pem)?.as_bytes()).ok();
        let pair = der.and_then(|der| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok());
        pair.map(Self).ok_or_else(|| {
            "it is not an unencrypted Ed25519 private key in PEM. Make one with `callgate module keygen`".into()
        })
    }

    pub fn public(&self) -> String {
        format!("{SCHEME}{}", STANDARD.encode(self.0.public_key()))
    }

    pub fn sign(&self, wasm: &[u8]) -> Signature {
        Signature {
            version: 1,
            key: self.public(),
            signature: STANDARD.encode(self.0.sign(message(&text::sha256(wasm)).as_bytes())),
        }
    }
}
