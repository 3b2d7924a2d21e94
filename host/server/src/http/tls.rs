//! The server's certificate and key.

use std::path::Path;
use std::sync::Arc;

use callgate_core::{Error, files, text};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

#[derive(Clone)]
pub struct Tls(pub(super) TlsAcceptor);

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let pem = files::read_named(path, 1)?;
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text::without_bom(&pem)).collect();
    match chain {
        Ok(chain) if !chain.is_empty() => Ok(chain),
        _ => Err(Error::bad_file(path, "it holds no certificate in PEM")),
    }
}

fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    let pem = files::read_named(path, 1)?;
    let key = PrivateKeyDer::from_pem_slice(text::without_bom(&pem));
    key.map_err(|_| Error::bad_file(path, "it holds no private key in PEM"))
}

impl Tls {
    pub fn load(chain_file: &Path, key_file: &Path) -> Result<Self, Error> {
        let chain = read_chain(chain_file)?;
        let key = read_key(key_file)?;
        let config = ServerConfig::builder_with_provider(callgate_net::cryptography())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| Error::bad_file(key_file, error.to_string()))?;
        Ok(Self(Arc::new(config).into()))
    }
}
