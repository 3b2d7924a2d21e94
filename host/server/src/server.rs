//! One replica, from its start to the signal that stops it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use callgate_core::{Error, Gate, State};
use reqwest::Url;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};

use crate::app::App;
use crate::changes::Changes;
use crate::data::Data;
use crate::engines::Engines;
use crate::guard::Guard;
use crate::http::Listener;
use crate::log;
use crate::metrics::Metrics;
use crate::publisher::{self, Publisher};
use crate::readiness::Readiness;
use crate::router::router;
use crate::tasks::{self, Chores};
use crate::webhook::Webhooks;

/// The threads that can wait on the store at once, and so the most connections to it.
const BLOCKING: usize = 24;
/// So many of them can store entries. The rest are kept for heartbeats, policies and approvals.
const BULK: usize = BLOCKING / 2;
/// How long requests under way get to finish.
const DRAIN: Duration = Duration::from_secs(10);

pub struct Settings {
    /// Requests a second for each token.
    pub rate: u32,
    /// A runner that has been silent for so many seconds is gone.
    pub dead_after: u32,
    /// A file or a preset that is published at the start, and when it changes.
    pub policy: Option<PathBuf>,
    pub webhooks: Vec<Url>,
    /// For the link in an announcement.
    pub inbox_url: String,
    /// A request that has waited for so many seconds is announced once more.
    pub remind_after: u32,
    /// Entries, sessions and spend are deleted after so many days. Without it, they are kept.
    pub keep_days: Option<u32>,
}

pub struct Server {
    app: Arc<App>,
    state: State,
    chores: Chores,
}

impl Server {
    /// `gate` must be on `state`, in the role of a server.
    pub fn new(state: &State, gate: Gate, data: Data, settings: Settings) -> Result<Self, Error> {
        let data = Arc::new(data);
        let app = App {
            publisher: Publisher::new(state, &gate, data.clone()),
            gate,
            data,
            webhooks: Webhooks::new(settings.webhooks, settings.inbox_url, settings.remind_after.into())?,
            engines: Engines::default(),
            guard: Guard::new(settings.rate),
            metrics: Metrics::new().map_err(|error| Error::Input(format!("cannot set up the metrics: {error}")))?,
            changes: Changes::new(),
            readiness: Readiness::default(),
            bulk_turns: Arc::new(Semaphore::new(BULK)),
            stopping: watch::Sender::new(false),
            dead_after: settings.dead_after.into(),
        };
        if let Some(name) = &settings.policy {
            app.publisher.publish_file(publisher::policy_text(name)?)?;
        }
        // A policy that this replica cannot load must not keep an admin from replacing it.
        if let Err(error) = app.publisher.follow_handout() {
            log::failure(&error);
        }
        let chores = Chores { policy: settings.policy, keep_days: settings.keep_days };
        Ok(Self { app: Arc::new(app), state: state.clone(), chores })
    }

    /// Serves until a signal asks it to stop.
    pub fn serve(&self, listener: Listener, on_ready: impl FnOnce()) -> io::Result<()> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().max_blocking_threads(BLOCKING).enable_all().build()?;
        let served = runtime.block_on(self.serve_until_signal(listener, on_ready));
        runtime.shutdown_timeout(Duration::from_secs(1));
        served
    }

    async fn serve_until_signal(&self, listener: Listener, on_ready: impl FnOnce()) -> io::Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        tasks::start(&self.app, &self.state, &self.chores)?;
        let serving = listener.spawn(self.app.clone(), router(self.app.clone()))?;
        on_ready();
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        self.app.stopping.send_replace(true);
        let _ = tokio::time::timeout(DRAIN, serving).await;
        Ok(())
    }
}
