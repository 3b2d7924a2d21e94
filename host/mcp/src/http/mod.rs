//! The proxy over streamable HTTP.

mod channel;
mod events;
mod exchange;
mod handler;
mod headers;
mod proxy;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::serve::ListenerExt;
pub use reqwest::Url;

use self::proxy::Proxy;
use crate::setup::Setup;

/// A held call keeps its blocking thread. Sessions limit those, so the runtime must not: other calls would wait.
const BLOCKING_THREADS: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("--url must start with http:// or https://")]
    NotHttp,
    #[error("--listen must be a loopback address, since the proxy has no login of its own")]
    NotLoopback,
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
}

/// A socket on this machine that stands for a server.
pub struct Listener {
    socket: TcpListener,
    server: Url,
}

impl Listener {
    /// With no address, it takes a free port.
    pub fn bind(server: Url, address: Option<SocketAddr>) -> Result<Self, BindError> {
        let address = address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        if !matches!(server.scheme(), "http" | "https") {
            return Err(BindError::NotHttp);
        }
        if !address.ip().is_loopback() {
            return Err(BindError::NotLoopback);
        }
        let socket = TcpListener::bind(address).map_err(|source| BindError::Listen { address, source })?;
        Ok(Self { socket, server })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Serves until the process is ended.
    pub fn serve(self, setup: Setup) -> io::Result<()> {
        let proxy = Proxy::new(setup, self.server).map_err(io::Error::other)?;
        let router = Router::new().fallback(handler::handle).with_state(Arc::new(proxy));
        self.socket.set_nonblocking(true)?;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().max_blocking_threads(BLOCKING_THREADS).enable_all().build()?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.socket)?.tap_io(|stream| {
                let _ = stream.set_nodelay(true);
            });
            axum::serve(listener, router).await
        })
    }
}
