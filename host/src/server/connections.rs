//! Connections, with TLS or without.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::{App, http};
use crate::store::files;
use crate::{Error, text};

/// For a handshake, or the headers of a request.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn tls(certificate: &Path, key: &Path) -> Result<TlsAcceptor, Error> {
    let bad = |path: &Path, why: String| Error::file(path)(std::io::Error::other(why));
    let chain = CertificateDer::pem_slice_iter(text::without_bom(&files::read_named(certificate, 1)?))
        .collect::<Result<Vec<_>, _>>();
    let chain = chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .ok_or_else(|| bad(certificate, "it holds no certificate in PEM".into()))?;
    let secret = PrivateKeyDer::from_pem_slice(text::without_bom(&files::read_named(key, 1)?))
        .map_err(|_| bad(key, "it holds no private key in PEM".into()))?;
    let config = rustls::ServerConfig::builder_with_provider(crate::net::cryptography())
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(chain, secret));
    Ok(Arc::new(config.map_err(|error| bad(key, error.to_string()))?).into())
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: std::net::IpAddr,
    router: axum::Router,
    app: &App,
) {
    let service = TowerToHyperService::new(tower_layer::Layer::layer(&axum::Extension(peer), router));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(64 << 10)
        .serve_connection(TokioIo::new(stream), service);
    let (mut connection, mut stopping) = (std::pin::pin!(connection), app.stopping.subscribe());
    tokio::select! {
        _ = &mut connection => return,
        _ = stopping.wait_for(|stopping| *stopping) => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Ends once the server is stopping, and its connections have.
pub(super) async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, app: Arc<App>) {
    let (router, mut stopping, mut connections) = (http::router(app.clone()), app.stopping.subscribe(), JoinSet::new());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = stopping.wait_for(|stopping| *stopping) => break,
        };
        while connections.try_join_next().is_some() {}
        let Ok((stream, peer)) = accepted else {
            // There may be no file descriptor left.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (tls, router, app) = (tls.clone(), router.clone(), app.clone());
        connections.spawn(async move {
            let Some(tls) = tls else { return converse(stream, peer.ip(), router, &app).await };
            if let Ok(Ok(stream)) = tokio::time::timeout(PATIENCE, tls.accept(stream)).await {
                converse(stream, peer.ip(), router, &app).await;
            }
        });
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}
