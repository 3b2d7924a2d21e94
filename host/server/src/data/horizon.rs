//! How far the ledger can be read forwards without missing an entry.
//!
//! PostgreSQL gives an entry its id before its transaction commits, so a higher id can show before a lower one. A
//! writer locks the table before it takes an id. So once all who held that lock just after some id showed have ended,
//! no lower id can appear. Only the reader waits for that.

use std::thread;
use std::time::{Duration, Instant};

use callgate_core::{Error, ServerFailure};

use super::Data;
use super::connection::Connection;

const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(10);

fn writers(connection: &mut Connection) -> Result<Vec<String>, Error> {
    let sql = "SELECT virtualtransaction FROM pg_locks
        WHERE relation = CAST('entries' AS regclass) AND mode = 'RowExclusiveLock' AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    connection.rows(sql, &[])
}

/// Gives whether they ended in time.
fn outlast_writers(connection: &mut Connection) -> Result<bool, Error> {
    let start = Instant::now();
    let mut awaited = writers(connection)?;
    while !awaited.is_empty() && start.elapsed() < PATIENCE {
        thread::sleep(PAUSE);
        let busy = writers(connection)?;
        awaited.retain(|writer| busy.contains(writer));
    }
    Ok(awaited.is_empty())
}

impl Data {
    /// Every entry that will ever have this id or a lower one is there to be read.
    pub(crate) fn horizon(&self) -> Result<u64, Error> {
        let settled = self.database.with(|connection| {
            let newest = connection.row("SELECT COALESCE(MAX(id), 0) FROM entries", &[])?.unwrap_or(0);
            let is_settled = !connection.is_postgres() || outlast_writers(connection)?;
            Ok(is_settled.then_some(newest))
        })?;
        let detail = "an earlier write to the ledger has not ended, so reading on could skip its entries. Try again";
        settled.ok_or_else(|| Error::server(ServerFailure::Unavailable, None, detail))
    }
}
