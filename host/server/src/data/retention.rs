//! Deletes the entries, sessions and spend that are older than an admin wants to keep.

use callgate_core::Error;
use jiff::Timestamp;

use super::connection::Connection;
use super::deeds::{self, Deed};
use super::parameter::parameters;
use super::row::from_row;
use super::{DAY_SECONDS, Data, spend};
use crate::who::Who;

/// So many go in one transaction, so that no writer waits long.
const ROWS_AT_ONCE: i64 = 1_000;

struct Arrival {
    id: i64,
    received: i64,
}
from_row!(Arrival { id, received });

/// The last of the oldest entries that arrived before the second `cutoff`. Only a run from the start of the ledger is
/// ever deleted, so one number tells a reader whether it has missed any.
fn last_outdated(connection: &mut Connection, cutoff: i64) -> Result<Option<i64>, Error> {
    let sql = "SELECT id, received FROM entries ORDER BY id LIMIT $1";
    let oldest: Vec<Arrival> = connection.rows(sql, &parameters![ROWS_AT_ONCE])?;
    Ok(oldest.iter().take_while(|entry| entry.received < cutoff).last().map(|entry| entry.id))
}

/// Gives whether there were any.
fn delete_some_entries(connection: &mut Connection, cutoff: i64, deed: &Deed) -> Result<bool, Error> {
    connection.lock("callgate retention")?;
    let Some(last) = last_outdated(connection, cutoff)? else { return Ok(false) };
    // This also keeps the table from being empty, when SQLite would use its ids again.
    deeds::record(connection, &Who::local(), deed)?;
    connection.execute("DELETE FROM entries WHERE id <= $1", &parameters![last])?;
    connection.execute("UPDATE retention SET deleted = $1", &parameters![last])?;
    Ok(true)
}

impl Data {
    /// Keeps so many whole days in UTC, and today.
    pub(crate) fn keep_only(&self, days: u32) -> Result<(), Error> {
        let cutoff = (self.slow_clock.now() / DAY_SECONDS - i64::from(days)).max(0) * DAY_SECONDS;
        let first_day = spend::day_of(Timestamp::from_second(cutoff).unwrap_or_default());
        let name = format!("of what came before {first_day}");
        // With the same id each time, it is stored once a day.
        let deed = Deed { id: Some(format!("retention {first_day}")), ..Deed::new("retention", &name, "applied") };
        while self.database.transaction(|connection| delete_some_entries(connection, cutoff, &deed))? {}
        self.database.write("DELETE FROM answers WHERE received < $1", &parameters![cutoff])?;
        self.database.write("DELETE FROM sessions WHERE updated < $1", &parameters![cutoff])?;
        self.database.write("DELETE FROM costs WHERE hour < $1", &parameters![cutoff / 3_600])?;
        self.database.write("DELETE FROM spend WHERE day < $1", &parameters![first_day])?;
        Ok(())
    }

    /// The id of the last entry that was deleted, or 0.
    pub(crate) fn last_deleted(&self) -> Result<u64, Error> {
        Ok(self.database.row("SELECT deleted FROM retention", &[])?.unwrap_or(0))
    }
}
