//! Certificates and keys in the files that an admin names.

use std::path::Path;

use callgate_core::{Error, files, text};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};

fn all<T: PemObject>(path: &Path, kind: &str) -> Result<Vec<T>, Error> {
    let pem = files::read_named(path, 4)?;
    let found: Result<Vec<T>, _> = T::pem_slice_iter(text::without_bom(&pem)).collect();
    match found {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(Error::bad_file(path, format!("it holds no {kind} in PEM"))),
    }
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    all(path, "certificate")
}

pub(crate) fn revocation_lists(path: &Path) -> Result<Vec<CertificateRevocationListDer<'static>>, Error> {
    all(path, "revocation list")
}

pub(crate) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    let pem = files::read_named(path, 1)?;
    let key = PrivateKeyDer::from_pem_slice(text::without_bom(&pem));
    key.map_err(|_| Error::bad_file(path, "it holds no private key in PEM"))
}
