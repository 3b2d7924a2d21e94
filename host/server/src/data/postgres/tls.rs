//! What libpq's `ssl…` parameters ask for. No mode takes a certificate unchecked.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use callgate_core::Error;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};

use super::bad_url;
use super::parameters::Parameters;
use super::verifier::{FileVerifier, Name};
use crate::pem;

/// As `sslrootcert`, it stands for the system's authorities.
const SYSTEM: &str = "system";
/// In libpq's words, from the oldest. The first two are no longer safe, and are never spoken.
const VERSIONS: [(&str, Option<&SupportedProtocolVersion>); 4] =
    [("TLSv1", None), ("TLSv1.1", None), ("TLSv1.2", Some(&TLS12)), ("TLSv1.3", Some(&TLS13))];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    fn parse(word: &str) -> Result<Self, Error> {
        match word {
            "disable" => Ok(Self::Disable),
            "allow" | "prefer" => Ok(Self::Prefer),
            "require" => Ok(Self::Require),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-full" => Ok(Self::VerifyFull),
            _ => Err(bad_url("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full")),
        }
    }
}

/// The client's own certificate.
struct Identity {
    chain: PathBuf,
    key: PathBuf,
}

pub(super) struct Tls {
    pub(super) mode: Mode,
    /// With none, the system's authorities are trusted.
    authorities: Option<PathBuf>,
    revocations: Option<PathBuf>,
    identity: Option<Identity>,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
}

/// Where libpq looks when the URL names no authority.
fn default_authorities() -> Option<PathBuf> {
    if let Some(named) = env::var_os("PGSSLROOTCERT").filter(|named| !named.is_empty()) {
        return Some(named.into());
    }
    Some(env::home_dir()?.join(".postgresql/root.crt")).filter(|path| path.exists())
}

fn take_identity(parameters: &mut Parameters) -> Result<Option<Identity>, Error> {
    match (parameters.take("sslcert"), parameters.take("sslkey")) {
        (Some(chain), Some(key)) => Ok(Some(Identity { chain: chain.into(), key: key.into() })),
        (None, None) => Ok(None),
        _ => Err(bad_url("`sslcert` and `sslkey` go together")),
    }
}

fn take_versions(parameters: &mut Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, Error> {
    let mut place = |key: &str, default: usize| {
        let Some(name) = parameters.take(key) else { return Ok(default) };
        let found = VERSIONS.iter().position(|(known, _)| known.eq_ignore_ascii_case(&name));
        found.ok_or_else(|| bad_url(format!("`{key}` must be TLSv1.2 or TLSv1.3")))
    };
    let least = place("ssl_min_protocol_version", 0)?;
    let most = place("ssl_max_protocol_version", VERSIONS.len() - 1)?;
    let allowed = VERSIONS.get(least..=most).unwrap_or_default();
    let versions: Vec<_> = allowed.iter().filter_map(|(_, version)| *version).collect();
    if versions.is_empty() {
        return Err(bad_url("it allows neither TLSv1.2 nor TLSv1.3"));
    }
    Ok(versions)
}

fn system_authorities() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

impl Tls {
    pub(super) fn take(parameters: &mut Parameters) -> Result<Self, Error> {
        let stated = parameters.take("sslmode").as_deref().map(Mode::parse).transpose()?;
        let mut authorities = parameters.take("sslrootcert").map(PathBuf::from);
        if authorities.is_none() && matches!(stated, Some(Mode::VerifyCa | Mode::VerifyFull)) {
            authorities = default_authorities();
        }
        let is_system = authorities.take_if(|path| *path == Path::new(SYSTEM)).is_some();
        let mode = stated.unwrap_or(if is_system { Mode::VerifyFull } else { Mode::Prefer });
        if is_system && mode != Mode::VerifyFull {
            return Err(bad_url("`sslrootcert=system` needs `sslmode=verify-full`"));
        }
        let revocations = parameters.take("sslcrl").map(PathBuf::from);
        if revocations.is_some() && authorities.is_none() {
            return Err(bad_url("`sslcrl` needs a file as `sslrootcert`"));
        }
        Ok(Self {
            mode,
            authorities,
            revocations,
            identity: take_identity(parameters)?,
            sends_name: parameters.take("sslsni").as_deref() != Some("0"),
            versions: take_versions(parameters)?,
        })
    }

    pub(super) fn names_files(&self) -> bool {
        self.authorities.is_some() || self.identity.is_some()
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(callgate_net::cryptography());
        let builder = builder.with_protocol_versions(&self.versions).map_err(bad_url)?;
        let builder = match &self.authorities {
            Some(file) => {
                let name = if self.mode == Mode::VerifyFull { Name::Checked } else { Name::Ignored };
                let verifier = FileVerifier::load(file, self.revocations.as_deref(), name)?;
                builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
            }
            // Anyone can get a certificate from these, so the name is checked in every mode.
            None => builder.with_root_certificates(system_authorities()),
        };
        let mut config = match &self.identity {
            Some(Identity { chain, key }) => builder
                .with_client_auth_cert(pem::certificates(chain)?, pem::private_key(key)?)
                .map_err(|error| Error::bad_file(key, error.to_string()))?,
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_name;
        // `sslnegotiation=direct` is refused without it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(config)
    }

    /// The driver wants one even where it speaks no TLS. It trusts nobody.
    pub(super) fn unused_config() -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(callgate_net::cryptography());
        let builder = builder.with_safe_default_protocol_versions().map_err(bad_url)?;
        Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
    }
}
