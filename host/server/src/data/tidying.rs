//! Forgets what nothing needs any more. Entries and sessions stay.

use std::time::Instant;

use callgate_core::Error;

use super::database::Database;
use super::parameter::parameters;
use super::{DAY_SECONDS, Data, now};

/// How long announcements, messages that no webhook takes, and silent runners are kept.
const KEPT_SECONDS: i64 = 31 * DAY_SECONDS;
/// An expired request is kept this long, so that deciding it late is told why it fails.
const EXPIRED_KEPT_SECONDS: i64 = 600;

/// A clock that no jump can put ahead. It starts at the latest time in the store, and adds only the time that passes.
pub(super) struct SlowClock {
    start: i64,
    started_at: Instant,
}

impl SlowClock {
    pub(super) fn start(database: &Database, holds_requests: bool) -> Result<Self, Error> {
        let mut queries = vec![
            "SELECT MAX(seen) FROM runners",
            "SELECT MAX(made) FROM announcements",
            "SELECT received FROM entries ORDER BY id DESC LIMIT 1",
        ];
        if holds_requests {
            queries.push("SELECT MAX(created) / 1000000 FROM requests");
        }
        let mut latest = None;
        for sql in queries {
            latest = latest.max(database.row::<Option<i64>>(sql, &[])?.flatten());
        }
        Ok(Self { start: latest.unwrap_or_else(now), started_at: Instant::now() })
    }

    pub(super) fn now(&self) -> i64 {
        self.start.saturating_add_unsigned(self.started_at.elapsed().as_secs()).min(now())
    }
}

impl Data {
    pub(crate) fn tidy(&self) -> Result<(), Error> {
        let now = self.slow_clock.now();
        let long_ago = parameters![now - KEPT_SECONDS];
        self.database.write("DELETE FROM announcements WHERE made < $1", &long_ago)?;
        self.database.write("DELETE FROM outbox WHERE made < $1", &long_ago)?;
        self.database.write("DELETE FROM runners WHERE seen < $1", &long_ago)?;
        if self.local_queue.is_none() {
            self.database.write("DELETE FROM requests WHERE expires < $1", &parameters![now - EXPIRED_KEPT_SECONDS])?;
        }
        Ok(())
    }
}
