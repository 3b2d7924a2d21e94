//! The last heartbeat of each runner.

use callgate_core::{Error, text};
use callgate_fleet::wire::Heartbeat;
use serde_json::{Value, json};

use super::{Data, now};
use crate::who::Who;

fn bounded(text: &str) -> Value {
    text::start(text, 1_000).into()
}

impl Data {
    pub(crate) fn note_heartbeat(&self, who: &Who, heartbeat: &Heartbeat) -> Result<(), Error> {
        let sql = "INSERT INTO runners VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (owner, runner) DO UPDATE
            SET version = excluded.version, policy = excluded.policy, problem = excluded.problem, seen = excluded.seen";
        let row = [
            json!(who.name),
            json!(who.runner),
            bounded(&heartbeat.version),
            bounded(heartbeat.policy.as_deref().unwrap_or_default()),
            bounded(heartbeat.problem.as_deref().unwrap_or_default()),
            json!(now()),
        ];
        self.database.write(sql, &row)?;
        Ok(())
    }

    pub(crate) fn runners(&self) -> Result<Vec<Value>, Error> {
        self.database.rows("SELECT * FROM runners ORDER BY seen DESC LIMIT 5000", &[])
    }
}
