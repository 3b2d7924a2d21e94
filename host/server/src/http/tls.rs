//! The server's certificate and key.

use std::path::Path;
use std::sync::Arc;

use callgate_core::Error;
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::pem;

#[derive(Clone)]
pub struct Tls(pub(super) TlsAcceptor);

impl Tls {
    pub fn load(chain_file: &Path, key_file: &Path) -> Result<Self, Error> {
        let chain = pem::certificates(chain_file)?;
        let key = pem::private_key(key_file)?;
        let config = ServerConfig::builder_with_provider(callgate_net::cryptography())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| Error::bad_file(key_file, error.to_string()))?;
        Ok(Self(Arc::new(config).into()))
    }
}
