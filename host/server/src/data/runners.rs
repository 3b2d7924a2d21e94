//! The last heartbeat of each runner.

use callgate_core::{Error, text};
use callgate_fleet::wire::Heartbeat;
use schemars::JsonSchema;
use serde::Serialize;

use super::parameter::parameters;
use super::requests::{Selection, is_from};
use super::row::from_row;
use super::{Data, now};
use crate::who::Who;

#[derive(Serialize, JsonSchema)]
pub(crate) struct LastHeartbeat {
    /// The name of its token.
    pub(crate) owner: String,
    pub(crate) runner: String,
    version: String,
    /// The SHA-256 of the server's policy, as the runner has it.
    pub(crate) policy: String,
    /// Why it could not take on the latest.
    pub(crate) problem: String,
    /// In seconds since 1970.
    pub(crate) seen: i64,
}
from_row!(LastHeartbeat { owner, runner, version, policy, problem, seen });

fn bounded(text: Option<&String>) -> &str {
    text::start(text.map_or("", String::as_str), 1_000)
}

impl Data {
    /// Gives how many of the runner's requests wait for a person.
    pub(crate) fn note_heartbeat(&self, who: &Who, heartbeat: &Heartbeat) -> Result<u64, Error> {
        let sql = "INSERT INTO runners VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (owner, runner) DO UPDATE
            SET version = excluded.version, policy = excluded.policy, problem = excluded.problem, seen = excluded.seen";
        let row = parameters![
            &who.name,
            &who.runner,
            bounded(Some(&heartbeat.version)),
            bounded(heartbeat.policy.as_ref()),
            bounded(heartbeat.problem.as_ref()),
            now(),
        ];
        if self.local_queue.is_some() {
            self.database.write(sql, &row)?;
            let of_token = self.requests(Selection { asker: Some(who), ..Selection::PENDING })?;
            return Ok(of_token.iter().filter(|request| is_from(request, who)).count() as u64);
        }
        let pending = "SELECT count(*) FROM requests
            WHERE owner = $1 AND runner = $2 AND expires > $6 AND status = 'pending'";
        Ok(self.database.row(&format!("{sql} RETURNING ({pending})"), &row)?.unwrap_or(0))
    }

    pub(crate) fn runners(&self) -> Result<Vec<LastHeartbeat>, Error> {
        self.database.rows("SELECT * FROM runners ORDER BY seen DESC LIMIT 5000", &[])
    }
}
