//! The one version that is on trial: enforced on some runners, or only compared with the fleet's new calls.

use callgate_core::{Error, Refusal};
use callgate_fleet::wire::{NewTrial, Outcome, Trial, VersionState};

use super::connection::Connection;
use super::parameter::{Parameter, parameters};
use super::row::{Json, from_row};
use super::versions::{self, POLICY_NAME};
use super::{Data, now};
use crate::who::Who;

struct TrialRow {
    version: u64,
    name: String,
    runners: Json<Vec<String>>,
    observe: bool,
    author: String,
    started: i64,
    judged: u64,
    outcome: Json<Option<Outcome>>,
}
from_row!(TrialRow { version, name, runners, observe, author, started, judged, outcome });

pub(crate) struct Running {
    pub(crate) trial: Trial,
    /// The id of the last entry that its outcome covers.
    pub(crate) judged: u64,
}

fn conflict(message: String) -> Error {
    Error::request(Refusal::Conflict, message)
}

/// Gives the version that was on trial.
fn delete(connection: &mut Connection) -> Result<Option<u64>, Error> {
    connection.row("DELETE FROM trial RETURNING version", &[])
}

impl Data {
    pub(crate) fn trial(&self) -> Result<Option<Running>, Error> {
        let Some(row) = self.database.row::<TrialRow>("SELECT * FROM trial", &[])? else { return Ok(None) };
        let trial = Trial {
            version: row.version,
            module: Some(row.name).filter(|name| name != POLICY_NAME),
            runners: row.runners.0,
            observe: row.observe,
            author: row.author,
            started: row.started,
            outcome: row.outcome.0,
        };
        Ok(Some(Running { trial, judged: row.judged }))
    }

    /// A trial of the same version is replaced, so that it can be widened.
    pub(crate) fn start_trial(&self, who: &Who, new: &NewTrial) -> Result<(), Error> {
        let judged = self.horizon()?;
        self.change_handouts(|connection| {
            let version = versions::get(connection, new.version)?;
            if version.state == VersionState::Published {
                return Err(conflict(format!("version {} is published already", new.version)));
            }
            if let Some(other) = delete(connection)?.filter(|&other| other != new.version) {
                return Err(conflict(format!("version {other} is on trial. End that trial first")));
            }
            let runners = Parameter::json(&new.runners);
            let outcome = Parameter::json(&new.observe.then(Outcome::default));
            let row = parameters![new.version, runners, new.observe, &who.name, now(), judged, outcome];
            let sql = "INSERT INTO trial
                SELECT version, name, digest, signature, $2, $3, $4, $5, $6, $7 FROM versions WHERE version = $1";
            connection.execute(sql, &row)?;
            versions::record(connection, who, &version, "put on trial")
        })
    }

    pub(crate) fn end_trial(&self, who: &Who) -> Result<(), Error> {
        self.change_handouts(|connection| {
            let Some(tried) = delete(connection)? else { return Ok(()) };
            let version = versions::get(connection, tried)?;
            versions::record(connection, who, &version, "taken off trial")
        })
    }

    /// Keeps the outcome up to the entry `judged`, unless another replica was quicker or the trial has changed.
    pub(crate) fn advance_trial(&self, from: &Running, judged: u64, outcome: &Outcome) -> Result<(), Error> {
        let sql = "UPDATE trial SET judged = $3, outcome = $4 WHERE version = $1 AND judged = $2 AND observe = 1";
        self.database.write(sql, &parameters![from.trial.version, from.judged, judged, Parameter::json(outcome)])?;
        Ok(())
    }
}
