//! The last heartbeat of each runner.

use callgate_core::{Error, text};
use callgate_fleet::wire::Heartbeat;
use schemars::JsonSchema;
use serde::Serialize;

use super::parameter::parameters;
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
    pub(crate) fn note_heartbeat(&self, who: &Who, heartbeat: &Heartbeat) -> Result<(), Error> {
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
        self.database.write(sql, &row)?;
        Ok(())
    }

    pub(crate) fn runners(&self) -> Result<Vec<LastHeartbeat>, Error> {
        self.database.rows("SELECT * FROM runners ORDER BY seen DESC LIMIT 5000", &[])
    }
}
