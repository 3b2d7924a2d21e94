//! Checks a database's certificate against the file that `sslrootcert` names.
//!
//! The web's rules refuse two kinds that libpq takes and that PostgreSQL's manual has people make: one that is its own
//! authority, and one that has the host in its common name alone.

use std::path::Path;
use std::sync::Arc;

use callgate_core::Error;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::ext::pkix::SubjectAltName;

use crate::pem;

/// Whether the certificate must be for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name {
    Checked,
    Ignored,
}

#[derive(Debug)]
pub(super) struct FileVerifier {
    web: Arc<WebPkiServerVerifier>,
    /// A database may show one of these itself.
    trusted: Vec<CertificateDer<'static>>,
    name: Name,
}

impl FileVerifier {
    pub(super) fn load(authorities: &Path, revocations: Option<&Path>, name: Name) -> Result<Self, Error> {
        let mut trusted = pem::certificates(authorities)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let mut builder = WebPkiServerVerifier::builder_with_provider(roots.into(), callgate_net::cryptography());
        if let Some(file) = revocations {
            builder = builder.with_crls(pem::revocation_lists(file)?).enforce_revocation_expiration();
            // Only a chain is checked against the lists.
            trusted.clear();
        }
        let web = builder.build().map_err(|error| Error::bad_file(authorities, error.to_string()))?;
        Ok(Self { web, trusted, name })
    }
}

fn parse(der: &CertificateDer) -> Result<Certificate, rustls::Error> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding.into())
}

fn check_dates(der: &CertificateDer, now: UnixTime) -> Result<(), rustls::Error> {
    let validity = parse(der)?.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    Ok(())
}

fn check_name(der: &CertificateDer, host: &ServerName) -> Result<(), rustls::Error> {
    let Err(mismatch) = verify_server_name(&ParsedCertificate::try_from(der)?, host) else { return Ok(()) };
    let about = parse(der)?.tbs_certificate;
    let has_no_other_names = matches!(about.get::<SubjectAltName>(), Ok(None));
    let common_name = about.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == COMMON_NAME);
    match common_name.and_then(|name| str::from_utf8(name.value.value()).ok()) {
        Some(name) if has_no_other_names && is_for_host(name, host) => Ok(()),
        _ => Err(mismatch),
    }
}

/// A leading `*` stands for one label of a host's name.
fn is_for_host(name: &str, host: &ServerName) -> bool {
    let text = host.to_str();
    match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => {
            text.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => text.eq_ignore_ascii_case(name),
    }
}

/// It comes only once the chain has passed.
fn is_about_name(error: &CertificateError) -> bool {
    matches!(error, CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. })
}

impl ServerCertVerifier for FileVerifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trusted.iter().any(|trusted| trusted.as_ref() == shown.as_ref()) {
            check_dates(shown, now)?;
        } else {
            match self.web.verify_server_cert(shown, intermediates, host, ocsp, now) {
                Err(rustls::Error::InvalidCertificate(error)) if is_about_name(&error) => {}
                outcome => return outcome,
            }
        }
        if self.name == Name::Checked {
            check_name(shown, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.web.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.web.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.web.supported_verify_schemes()
    }
}
