//! Ed25519 signatures of modules.

use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::text;

const SCHEME: &str = "ed25519:";
/// PKCS #8 for an Ed25519 key, up to its 32 bytes: the form that OpenSSL writes.
const PKCS8: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// The format that covers a file alone.
const OF_FILE: u32 = 1;
/// The format that also covers a name and a version.
const OF_RELEASE: u32 = 2;

/// What a file is signed as.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Release {
    pub name: String,
    pub version: NonZeroU32,
}

/// The JSON of a `.sig` file.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Signature {
    /// Of this format. It is 2 with `module`, and 1 without.
    version: u32,
    pub key: String,
    signature: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<Release>,
}

/// The first words keep a signature from standing for anything else that the key signs, or for the other format.
fn message(digest: &str, release: Option<&Release>) -> String {
    match release {
        Some(Release { name, version }) => format!("callgate module name:{name} version:{version} sha256:{digest}"),
        None => format!("callgate module sha256:{digest}"),
    }
}

impl Signature {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let unreadable = |why: &str| format!("its signature cannot be read: {why}");
        let parsed =
            serde_json::from_str::<Self>(text::utf8(bytes)?).map_err(|error| unreadable(&error.to_string()))?;
        match (parsed.version, &parsed.module) {
            (OF_FILE, None) => Ok(parsed),
            (OF_RELEASE, Some(release)) if text::is_name(&release.name) => Ok(parsed),
            (OF_RELEASE, Some(_)) => Err(unreadable(text::NAME_RULE)),
            (OF_FILE | OF_RELEASE, _) => Err(unreadable("it must have `module` if its version is 2, and only then")),
            _ => Err("its signature is of a later version".into()),
        }
    }

    /// Whether its key signed this digest, with the name and version that it gives.
    pub fn covers(&self, digest: &str) -> bool {
        let message = message(digest, self.module.as_ref());
        let key = self.key.strip_prefix(SCHEME).and_then(|key| STANDARD.decode(key).ok());
        key.zip(STANDARD.decode(&self.signature).ok()).is_some_and(|(key, signature)| {
            UnparsedPublicKey::new(&ED25519, key).verify(message.as_bytes(), &signature).is_ok()
        })
    }

    /// It must be of the file with this digest, and of no other name.
    pub(crate) fn check(&self, name: &str, digest: &str) -> Result<(), Error> {
        let why = match &self.module {
            None if !self.covers(digest) => "its signature is not of this file".into(),
            Some(_) if !self.covers(digest) => "its signature is not of this file, name and version".into(),
            Some(signed) if signed.name != name => {
                format!("it is signed as `{}`, and can have no other name", text::start(&signed.name, 64))
            }
            _ => return Ok(()),
        };
        Err(Error::module(name, why))
    }

    /// The version of the module, if it names one.
    pub fn module_version(&self) -> Option<u32> {
        self.module.as_ref().map(|release| release.version.get())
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

    pub fn sign(&self, wasm: &[u8], release: Option<Release>) -> Signature {
        let message = message(&text::sha256(wasm), release.as_ref());
        Signature {
            version: if release.is_some() { OF_RELEASE } else { OF_FILE },
            key: self.public(),
            signature: STANDARD.encode(self.0.sign(message.as_bytes())),
            module: release,
        }
    }
}
