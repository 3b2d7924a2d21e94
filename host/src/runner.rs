//! The approval protocol of the Stigmer runner. `docs/runner.md` describes its documents.

use std::path::Path;

use callgate_core::{Error, files};
use serde_json::Value;

use crate::gate::Gate;

/// What follows from a person's decisions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Turn {
    /// The text of the state file for `callgate hook cursor --state`.
    pub state: String,
    /// A call was rejected, so the run should end as failed.
    pub rejected: bool,
}

impl Turn {
    /// Replaces the state file in one step, so that no hook reads half of it.
    ///
    /// # Errors
    /// When the file cannot be written.
    pub fn save(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        files::replace_at(file.as_ref(), self.state.as_bytes()).map_err(Error::file(file))
    }
}

/// Merges each server's defaults, pins and overrides into the gated tools, keyed `server/tool`.
///
/// # Errors
/// When `servers` is not a list of servers.
pub fn merge_policies(gate: &Gate, servers: &Value, auto_approve_all: bool) -> Result<Value, Error> {
    let merged = gate.instance()?.merge_policies(&servers.to_string(), auto_approve_all)?;
    serde_json::from_str(&merged).map_err(|error| Error::Engine(error.to_string()))
}

/// Builds the next turn's state from merged policies and a person's decisions.
///
/// # Errors
/// When `policies` or `decisions` has the wrong shape.
pub fn build_state(gate: &Gate, policies: &Value, decisions: &Value, auto_approve_all: bool) -> Result<Turn, Error> {
    let turn = gate.instance()?.build_state(&policies.to_string(), &decisions.to_string(), auto_approve_all)?;
    Ok(Turn { state: turn.state, rejected: turn.rejected })
}
