//! What the routes and the tasks of one replica share.

use std::sync::Arc;

use axum::extract::State;
use callgate_core::{Error, Gate};
use tokio::sync::{Semaphore, watch};

use crate::changes::Changes;
use crate::data::{Data, Record, now};
use crate::engines::Engines;
use crate::guard::Guard;
use crate::metrics::Metrics;
use crate::publisher::Publisher;
use crate::readiness::Readiness;
use crate::refusal::Refusal;
use crate::webhook::Webhooks;
use crate::who::Who;

pub(crate) type Shared = State<Arc<App>>;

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
    /// See [`Self::in_turn`].
    pub(crate) bulk_turns: Arc<Semaphore>,
    pub(crate) stopping: watch::Sender<bool>,
    /// In seconds.
    pub(crate) dead_after: i64,
}

impl App {
    /// Stores and counts the records that are new, and gives how many those are.
    pub(crate) fn append(&self, who: &Who, records: &[Record]) -> Result<usize, Error> {
        let new = self.data.append(who, records)?;
        for verdict in new.iter().filter_map(|record| record.verdict()) {
            self.metrics.count_decision(verdict);
        }
        Ok(new.len())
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

    /// The same for work in bulk, which may not take every thread. Its turn lasts even if its client has gone.
    pub(crate) async fn in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = self.bulk_turns.clone().acquire_owned().await.map_err(|_| Refusal::internal())?;
        let working = self.blocking(move |app| {
            let _turn = turn;
            work(app)
        });
        working.await
    }
}
