//! What every user of the network shares.

#![allow(missing_docs, reason = "an inner crate documents what its names do not say")]

mod download;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

pub use self::download::download;

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider takes minutes to build")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Chooses the cryptography for libraries that take the process's. It must come before the first client is built.
pub fn prepare_tls() {
    let _ = Arc::unwrap_or_clone(cryptography()).install_default();
}

pub fn is_loopback_host(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub fn is_loopback(url: &reqwest::Url) -> bool {
    is_loopback_host(url.host_str().unwrap_or_default())
}

/// A client that sends what it is given to this URL's host alone: across no redirect, and through no proxy that could read it.
pub fn client_for(url: &reqwest::Url) -> reqwest::ClientBuilder {
    prepare_tls();
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(std::time::Duration::from_secs(10));
    match url.scheme() {
        "http" => client.tls_certs_only([]).no_proxy(),
        _ if is_loopback(url) => client.no_proxy(),
        _ => client,
    }
}
