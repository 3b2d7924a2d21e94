//! Whether this replica can do its work, for a load balancer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::data::Data;

/// A store that takes longer to answer counts as away.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
struct Probe {
    begun: Instant,
    was_answered: bool,
}

/// The route is open to anyone, so one probe runs at a time, and serves all who were waiting when it began.
#[derive(Default)]
pub(crate) struct Readiness(Arc<Mutex<Option<Probe>>>);

impl Readiness {
    pub(crate) async fn store_answers(&self, data: Arc<Data>) -> bool {
        timeout(PATIENCE, self.probe(data)).await.unwrap_or(false)
    }

    async fn probe(&self, data: Arc<Data>) -> bool {
        let asked = Instant::now();
        let mut last = self.0.clone().lock_owned().await;
        if let Some(probe) = last.filter(|probe| probe.begun >= asked) {
            return probe.was_answered;
        }
        let probing = spawn_blocking(move || {
            let begun = Instant::now();
            // The first may meet a connection from before the database's restart.
            let was_answered = data.probe().is_ok() || data.probe().is_ok();
            *last = Some(Probe { begun, was_answered });
            was_answered
        });
        probing.await.unwrap_or(false)
    }
}
