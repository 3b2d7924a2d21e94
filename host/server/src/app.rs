//! What the routes and the tasks of one replica share.

use std::sync::Arc;

use callgate_core::{Error, Gate, text};
use tokio::sync::{Semaphore, watch};

use crate::changes::Changes;
use crate::data::{Data, now};
use crate::engines::Engines;
use crate::guard::Guard;
use crate::metrics::Metrics;
use crate::publisher::Publisher;
use crate::readiness::Readiness;
use crate::refusal::Refusal;
use crate::webhook::Webhooks;

pub(crate) struct App {
    pub(crate) gate: Gate,
    pub(crate) data: Arc<Data>,
    pub(crate) publisher: Publisher,
    pub(crate) engines: Engines,
    pub(crate) webhooks: Webhooks,
    pub(crate) guard: Guard,
    pub(crate) metrics: Metrics,
    pub(crate) changes: Changes,
    pub(crate) readiness: Readiness,
    /// The turns of the routes that take bulk.
    pub(crate) bulk_turns: Arc<Semaphore>,
    pub(crate) stopping: watch::Sender<bool>,
    /// In seconds.
    pub(crate) dead_after: i64,
    pub(crate) note: fn(&str),
}

impl App {
    pub(crate) fn report(&self, error: &Error) {
        (self.note)(&text::printable(&error.to_string()));
    }

    /// Whether a runner that was last heard from at this second still counts as there.
    pub(crate) fn is_alive(&self, heard_at: i64) -> bool {
        heard_at >= now() - self.dead_after
    }

    pub(crate) fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    /// Ends once the server is stopping.
    pub(crate) async fn stop_signal(&self) {
        let _ = self.stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }

    /// The store and the sandbox block, so they are used off the threads that serve connections.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let app = self.clone();
        tokio::task::spawn_blocking(move || work(&app)).await.map_err(|_| Refusal::internal())?
    }
}
