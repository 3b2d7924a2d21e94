//! Connections, with TLS or without.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tower_layer::Layer;

use super::tls::Tls;
use crate::app::App;

/// For a handshake, or the headers of a request.
const PATIENCE: Duration = Duration::from_secs(30);
const HEADER_BYTES: usize = 64 << 10;

pub struct Listener {
    socket: std::net::TcpListener,
    address: SocketAddr,
    tls: Option<Tls>,
}

impl Listener {
    pub fn bind(address: SocketAddr, tls: Option<Tls>) -> io::Result<Self> {
        let socket = std::net::TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?, socket, tls })
    }

    /// With the port that the system chose, if it was asked to.
    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}/", self.address)
    }

    /// Whether other machines can reach it without TLS.
    pub fn is_in_the_clear(&self) -> bool {
        self.tls.is_none() && !self.address.ip().is_loopback()
    }

    /// The task ends once the server is stopping, and its connections have.
    pub(crate) fn spawn(self, app: Arc<App>, router: Router) -> io::Result<JoinHandle<()>> {
        let socket = TcpListener::from_std(self.socket)?;
        let service = Service { tls: self.tls, router, app };
        Ok(tokio::spawn(service.accept(socket)))
    }
}

#[derive(Clone)]
struct Service {
    tls: Option<Tls>,
    router: Router,
    app: Arc<App>,
}

impl Service {
    async fn accept(self, socket: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            let accepted = tokio::select! {
                accepted = socket.accept() => accepted,
                () = self.app.stop_signal() => break,
            };
            while connections.try_join_next().is_some() {}
            let Ok((stream, peer)) = accepted else {
                // There may be no file descriptor left.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            connections.spawn(self.clone().open(stream, peer.ip()));
        }
        drop(socket);
        while connections.join_next().await.is_some() {}
    }

    async fn open(self, stream: TcpStream, peer: IpAddr) {
        let _ = stream.set_nodelay(true);
        let Some(Tls(acceptor)) = self.tls.clone() else { return self.serve(stream, peer).await };
        if let Ok(Ok(stream)) = timeout(PATIENCE, acceptor.accept(stream)).await {
            self.serve(stream, peer).await;
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: IpAddr) {
        let service = TowerToHyperService::new(Extension(peer).layer(self.router));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_buf_size(HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = pin!(connection);
        tokio::select! {
            _ = &mut connection => return,
            () = self.app.stop_signal() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}
