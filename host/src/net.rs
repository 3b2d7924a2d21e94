//! What every user of the network shares.

/// Chooses the cryptography for TLS. It must come before the first client is built.
pub(crate) fn prepare_tls() {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) fn is_loopback(url: &reqwest::Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}
