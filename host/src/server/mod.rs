//! The team server: one approval inbox and one ledger for a fleet. docs/server.md describes it.

mod connections;
pub(crate) mod data;
mod guard;
mod http;
mod metrics;
mod openapi;
mod routes;
mod tasks;

pub(crate) mod webhook;

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{broadcast, watch};

pub(crate) use self::connections::tls;
use self::data::Data;
use self::guard::Guard;
use self::metrics::Metrics;
use self::webhook::Webhooks;
use crate::{Error, Gate};

/// The threads that can wait on the store at once, and so the most connections to it.
const BLOCKING: usize = 24;
/// How long requests under way get to finish.
const DRAIN: Duration = Duration::from_secs(10);

pub(crate) struct Options {
    /// Requests a second for each token.
    pub(crate) rate: u32,
    /// A runner that has been silent for so many seconds is gone.
    pub(crate) dead_after: i64,
    /// Files or presets that are published at the start, and when they change.
    pub(crate) policy: Option<PathBuf>,
    pub(crate) webhooks: Webhooks,
    pub(crate) note: fn(&str),
}

pub(crate) struct App {
    gate: Gate,
    data: Data,
    options: Options,
    guard: Guard,
    metrics: Metrics,
    /// The id of each request that has changed. An empty one stands for any.
    changes: broadcast::Sender<String>,
    stopping: watch::Sender<bool>,
    /// The revision of the handout that the gate has taken on.
    adopted: Mutex<String>,
}

impl App {
    pub(crate) fn new(gate: Gate, data: Data, options: Options) -> Result<Arc<Self>, Error> {
        let (changes, stopping, guard) =
            (broadcast::Sender::new(1_024), watch::Sender::new(false), Guard::new(options.rate));
        let app = Self {
            gate,
            data,
            options,
            guard,
            metrics: Metrics::default(),
            changes,
            stopping,
            adopted: Mutex::default(),
        };
        app.policy_file()?.map_or(Ok(()), |text| app.publish(&text))?;
        // A policy that this replica cannot load must not keep an admin from replacing it.
        app.follow_handout().unwrap_or_else(|error| app.report(&error));
        Ok(Arc::new(app))
    }

    fn report(&self, error: &Error) {
        (self.options.note)(&crate::text::printable(&error.to_string()));
    }

    /// Serves until a signal asks it to stop.
    pub(crate) fn serve(
        self: &Arc<Self>,
        listener: TcpListener,
        tls: Option<tokio_rustls::TlsAcceptor>,
        on_ready: impl FnOnce(),
    ) -> io::Result<()> {
        use tokio::signal::unix::{SignalKind, signal};

        listener.set_nonblocking(true)?;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().max_blocking_threads(BLOCKING).enable_all().build()?;
        let served = runtime.block_on(async {
            let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
            tasks::start(self)?;
            let serving =
                tokio::spawn(connections::accept(tokio::net::TcpListener::from_std(listener)?, tls, self.clone()));
            on_ready();
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            self.stopping.send_replace(true);
            let _ = tokio::time::timeout(DRAIN, serving).await;
            Ok(())
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        served
    }
}
