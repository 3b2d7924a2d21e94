//! The messages that webhooks have yet to take.
//!
//! Only a destination's oldest message is ever sent, so its `due` time holds back the rest, on every replica.

use std::time::Duration;

use callgate_core::Error;
use jiff::Timestamp;

use super::parameter::parameters;
use super::row::from_row;
use super::{Data, now};

const LONGEST_POSTPONEMENT: Duration = Duration::from_secs(3_600);

pub(crate) struct NewMessage<'a> {
    pub(crate) request: &'a str,
    pub(crate) stage: &'a str,
    pub(crate) body: &'a str,
}

pub(crate) struct Message {
    pub(crate) id: i64,
    pub(crate) request: String,
    pub(crate) stage: String,
    pub(crate) body: String,
    /// With the one that it is taken for.
    pub(crate) attempts: u64,
}
from_row!(Message { id, request, stage, body, attempts });

struct Due {
    id: i64,
    due: i64,
}
from_row!(Due { id, due });

fn due_in(time: Duration) -> i64 {
    Timestamp::now().as_millisecond().saturating_add_unsigned(time.as_millis() as u64)
}

impl Data {
    /// Keeps a message for each destination, unless some replica has done so before.
    pub(crate) fn announce(&self, message: &NewMessage, destinations: &[&str]) -> Result<(), Error> {
        let NewMessage { request, stage, body } = *message;
        self.database.transaction(|connection| {
            let sql = "INSERT INTO announcements VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING request";
            if connection.execute(sql, &parameters![request, stage, now()])? == 0 {
                return Ok(());
            }
            for &destination in destinations {
                let sql = "INSERT INTO outbox (destination, request, stage, body, made) VALUES ($1, $2, $3, $4, $5)";
                connection.execute(sql, &parameters![destination, request, stage, body, now()])?;
            }
            Ok(())
        })
    }

    /// A destination's next message, if it is due. No other replica gets it until `lease` has passed.
    pub(crate) fn take_message(&self, destination: &str, lease: Duration) -> Result<Option<Message>, Error> {
        let oldest = "SELECT id, due FROM outbox WHERE destination = $1 ORDER BY id LIMIT 1";
        // A time that is further off than any wait was set under a wrong clock.
        let sql = format!("SELECT id, due FROM ({oldest}) AS oldest WHERE due <= $2 OR due > $3");
        let parameters = parameters![destination, due_in(Duration::ZERO), due_in(2 * LONGEST_POSTPONEMENT)];
        let Some(next) = self.database.row::<Due>(&sql, &parameters)? else { return Ok(None) };
        let sql = "UPDATE outbox SET due = $3, attempts = attempts + 1 WHERE id = $1 AND due = $2
            RETURNING id, request, stage, body, attempts";
        self.database.transaction(|connection| connection.row(sql, &parameters![next.id, next.due, due_in(lease)]))
    }

    pub(crate) fn postpone_message(&self, id: i64, wait: Duration) -> Result<(), Error> {
        let due = due_in(wait.min(LONGEST_POSTPONEMENT));
        self.database.write("UPDATE outbox SET due = $2 WHERE id = $1", &parameters![id, due])?;
        Ok(())
    }

    pub(crate) fn remove_message(&self, id: i64) -> Result<(), Error> {
        self.database.write("DELETE FROM outbox WHERE id = $1", &parameters![id])?;
        Ok(())
    }
}
