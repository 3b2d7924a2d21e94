//! What can go wrong with a registry.

use std::io;
use std::path::PathBuf;

use callgate_core::sandbox::MODULE_MEBIBYTES;
use callgate_core::text;
use oci_client::errors::OciDistributionError;

/// Why a stored login, if there is one, cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {}", file.display(), text::printable(why))]
pub struct Unusable {
    pub(crate) file: PathBuf,
    pub(crate) why: String,
}

/// In these messages, "it" is the module that is pushed or pulled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("write the reference with its registry, as HOST/NAME:TAG")]
    NoHost,
    #[error("write the reference as HOST/NAME:TAG: its {0} is not valid")]
    BadReference(&'static str),
    #[error("{0}")]
    NotAModule(String),
    #[error("{0}")]
    UnreadableSignature(String),
    #[error("its signature is not of this file")]
    WrongSignature,
    #[error("it is not a Wasm artifact: it must have one layer, of type application/wasm")]
    NotAnArtifact,
    #[error("it is larger than {MODULE_MEBIBYTES} MiB")]
    TooLarge,
    #[error("the registry sent other bytes than its manifest names")]
    WrongDigest,
    #[error(transparent)]
    Registry(#[from] OciDistributionError),
    #[error("no login was sent, because of {login}")]
    WithoutLogin { login: Unusable, source: Box<OciDistributionError> },
    #[error(transparent)]
    Io(#[from] io::Error),
}
